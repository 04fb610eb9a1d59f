"""User actions and assertions that several browser tests share."""

from playwright.sync_api import expect


def press_keys(lab, *keys):
    for key in keys:
        lab.page.keyboard.press(key)


def open_tab(lab, label):
    """Open a dashboard tab, and return its panel."""
    lab.find(".lector-tabs").get_by_role("tab", name=label).click()
    return lab.find(f"[data-tab={label.lower()}]")


def expect_slide(lab, material, page):
    image = lab.find(f".lector-sheet[data-material='{material}'][data-page='{page}'] img")
    expect(image).to_be_visible()


def lasso_left_half(lab):
    box = lab.find(".lector-latent .lector-plot").bounding_box()
    start, *corners = [
        (box["x"] + x * box["width"], box["y"] + y * box["height"])
        for x, y in [(0.05, 0.15), (0.55, 0.15), (0.55, 0.85), (0.05, 0.85)]
    ]
    lab.find(".lector-lasso").click()
    lab.page.mouse.move(*start)
    lab.page.mouse.down()
    for corner in corners:
        lab.page.mouse.move(*corner, steps=3)
    lab.page.mouse.up()


def open_context_menu(lab, file_name):
    lab.command("filebrowser:refresh")
    lab.page.locator(".jp-DirListing-item").filter(has_text=file_name).click(button="right")


def click_context_menu_item(lab, file_name, label):
    open_context_menu(lab, file_name)
    lab.page.get_by_role("menuitem", name=label).click()


def wait_for_kernels(lab, expected_count):
    """Wait until the server runs `expected_count` kernels, and return their ids."""
    script = """async () => {
        await jupyterapp.serviceManager.kernels.refreshRunning();
        return [...jupyterapp.serviceManager.kernels.running()].map(({ id }) => id);
    }"""
    for _ in range(150):
        if len(kernel_ids := lab.page.evaluate(script)) == expected_count:
            return kernel_ids
        lab.page.wait_for_timeout(200)
    raise AssertionError(f"Expected {expected_count} running kernels; got {len(kernel_ids)}")
