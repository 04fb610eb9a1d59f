import numpy as np
from PIL import Image
from playwright.sync_api import expect

# Two clusters, which any model puts at opposite ends of its one axis.
SETUP = """
import ipywidgets, sys, pandas as pd, lector_widgets as lw
ids = [f"{cluster}{i}" for cluster in ("idle", "<b>熱心") for i in range(10)]
features = pd.DataFrame({"NEXT": [1, 2] * 5 + [90, 99] * 5, "メモ": [0] * 10 + [8] * 10}, ids)
scores = pd.Series([40] * 10 + [90] * 10, ids)
fit = lambda dimensions: lw.BetaVAE(dimensions, max_steps=100).fit(features)
"""
CANVAS_DATA_URL = "(canvas) => canvas.toDataURL()"
HAS_COLORED_PIXELS = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 70, canvas.width, canvas.height);
    return data.some((green, i) => i % 4 === 1 && Math.abs(green - data[i + 1]) > 40);
}"""


def wait_for_canvas(lab, script, *arguments, nth=0):
    """Wait until `script` returns true for the canvas of map number `nth`."""
    canvas = lab.find(".lector-scene").nth(nth).element_handle()
    lab.page.wait_for_function(
        f"([canvas, ...rest]) => ({script})(canvas, ...rest)", arg=[canvas, *arguments]
    )


def expect_redraw(lab, action):
    before = lab.find(".lector-scene").evaluate(CANVAS_DATA_URL)
    action()
    wait_for_canvas(lab, "(canvas, before) => canvas.toDataURL() !== before", before)


def lasso_range(lab, left, right):
    box = lab.find(".lector-plot").bounding_box()
    corners = [(left, 0.1), (right, 0.1), (right, 0.9), (left, 0.9)]
    lab.page.keyboard.down("Shift")
    for i, (x, y) in enumerate(corners):
        lab.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if i == 0:
            lab.page.mouse.down()
    lab.page.mouse.up()
    lab.page.keyboard.up("Shift")


def test_selection_and_score_range_sync_with_python(lab):
    lab.open(SETUP + "vae = fit(1)\nspace = lw.LatentSpace(vae, features, scores)\nspace")
    wait_for_canvas(lab, HAS_COLORED_PIXELS)
    lab.find(".lector").scroll_into_view_if_needed()
    is_active_on_right = lab.python("bool(vae.transform(features).argmax() >= 10)") == "True"
    active_range, idle_range = [(0.5, 0.99), (0.01, 0.5)][:: 1 if is_active_on_right else -1]
    lasso_range(lab, *active_range)
    lab.wait_for_value("space.selection == ids[10:]", True)
    lab.wait_for_value(
        "space.selected.mean().to_dict()", {"score": 90.0, "NEXT": 94.5, "メモ": 8.0}
    )
    expect(lab.find(".lector-difference").first).to_have_text("score90 vs 65")
    lab.find(".lector-difference").filter(has_text="メモ").click()
    lab.wait_for_value("space.colour", "メモ")

    lab.python("space.selection = ['<b>熱心3']")
    expect(lab.find(".lector-selection-panel [role=status]")).to_have_text("<b>熱心3")
    lab.find("[aria-label='Lowest score']").fill("120")  # in steps of 0.5
    expect(lab.find(".lector-student-count")).to_have_text("10 of 20 students")
    lab.wait_for_value("space.score_range", (60.0, 90.0))
    lasso_range(lab, *idle_range)
    lab.wait_for_value("space.selection", [])

    for key in ("n", "Enter", "n", "Enter"):
        lab.page.keyboard.press(key)
    lab.wait_for_value("space.selection", ["<b>熱心0", "<b>熱心1"])
    tooltip = lab.find(".lector-tooltip")
    expect(tooltip).to_contain_text("NEXT: 99 (percentile 87)")
    box = tooltip.bounding_box()  # it lies 12 px right of its student and 16 px below, if it fits
    lab.page.keyboard.press("Escape")
    lab.wait_for_value("space.selection", [])
    plot = lab.find(".lector-plot").bounding_box()
    for x in np.arange(plot["x"], plot["x"] + plot["width"], 8)[:: -1 if is_active_on_right else 1]:
        lab.page.mouse.move(x, box["y"] - 16)
        if tooltip.is_visible():
            break
    hovered = tooltip.locator("b").inner_text()
    lab.page.mouse.click(x, box["y"] - 16)
    lab.wait_for_value("space.selection", [hovered])


def test_map_rotates_switches_projection_exports_and_renders_twenty_views(lab):
    lab.open(
        SETUP + "vae = fit(4)\n"
        "space = lw.LatentSpace(vae, features, scores, axes=[0, 1, 2])\n"
        "shelf = ipywidgets.VBox([space])\nshelf"
    )
    wait_for_canvas(lab, HAS_COLORED_PIXELS)
    lab.find(".lector").focus()
    expect_redraw(lab, lambda: lab.page.keyboard.press("ArrowLeft"))
    expect_redraw(lab, lab.find("text=Clouds").click)
    wheel = """(plot, ctrlKey) =>
        plot.dispatchEvent(new WheelEvent("wheel", { deltaY: -99, ctrlKey, cancelable: true }))"""
    assert [lab.find(".lector-plot").evaluate(wheel, ctrl_key) for ctrl_key in (False, True)] == [
        True,
        False,
    ]

    lab.find("[aria-label='Axis 1']").select_option(index=2)
    lab.wait_for_value("space.axes", [2, 1, 0])
    lab.python("sys.modules['umap'] = None")  # a projection that fails at once
    lab.find("[aria-label=Projection]").select_option(label="UMAP")
    expect(lab.find(".lector-notice")).to_contain_text("umap")
    lab.find("[aria-label=Projection]").select_option(label="PCA")
    expect(lab.find(".lector-scene[aria-label*=PC1]")).to_be_visible()
    expect(lab.find(".lector-notice")).to_be_hidden()

    with lab.page.expect_download() as download:
        lab.find("text=PNG").click()
    with Image.open(download.value.path()) as image:
        assert image.width == 2 * lab.find(".lector-plot").evaluate("(e) => e.clientWidth")
        assert image.getpixel((0, 0)) == (255, 255, 255, 255)
        red, green, blue, _ = image.getpixel((40, 68))
        assert green < red < blue  # the legend's low end

    lab.command("apputils:change-theme", theme="JupyterLab Dark")
    try:
        wait_for_canvas(
            lab, "(canvas) => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0] < 60"
        )
    finally:
        lab.command("apputils:change-theme", theme="JupyterLab Light")

    lab.python(
        "shelf.children = [lw.LatentSpace(vae, features, marks='clouds') for _ in range(20)]"
    )
    expect(lab.find(".lector-scene")).to_have_count(20)
    for nth in range(20):
        wait_for_canvas(lab, HAS_COLORED_PIXELS, nth=nth)
