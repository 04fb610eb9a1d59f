import json
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import lector_widgets as lw
from lector_widgets.cli import main
from tests.browser.actions import click_context_menu_item, open_context_menu, wait_for_kernels
from tests.browser.lab import Lab, serve_jupyter
from tests.course.course_fixtures import EVENTS, write_tables

# Windows allows no double quote, backslash or newline in a name.
SPECIAL_NAME = "第1回 it's #1 100%" + ("" if sys.platform == "win32" else ' "a" \\n\n?')
TUTORIALS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.fixture
def working_directory(lab, request):
    """A new directory, opened in the file browser."""
    directory = lab.root / request.node.name
    directory.mkdir()
    lab.command("filebrowser:go-to-path", path=directory.name)
    return directory


def wait_for_dashboard(lab):
    lab.page.locator(".lector-app .lector .lector").first.wait_for()


def test_deck_opens_in_one_tab_and_kernel_shuts_down_on_close(lab, working_directory):
    first, second, *_ = sorted(lw.demo_course().folder.glob("*.pdf"))
    shutil.copy(first, working_directory / f"{SPECIAL_NAME}.pdf")
    shutil.copy(second, working_directory / "another.pdf")
    (working_directory / "notes.txt").write_text("No deck")
    open_context_menu(lab, "notes.txt")
    expect(lab.page.get_by_role("menuitem", name="Rename")).to_be_visible()
    expect(lab.page.get_by_role("menuitem", name="Open in Lector")).to_be_hidden()
    lab.page.keyboard.press("Escape")

    click_context_menu_item(lab, "第1回", "Open in Lector")
    lab.find(".lector-sheet img").wait_for()
    expect(lab.find(".lector-deck-select option")).to_have_text([SPECIAL_NAME])
    lab.find(".lector-filmstrip .lector-thumbnail").nth(3).click()
    expect(lab.find(".lector-sheet[data-page='4'] img")).to_be_visible()
    kernel_ids = wait_for_kernels(lab, 1)

    lab.command("launcher:create")
    click_context_menu_item(lab, "第1回", "Open in Lector")
    expect(lab.page.locator(".lector-app")).to_be_visible()
    assert wait_for_kernels(lab, 1) == kernel_ids
    lab.command("application:close")
    wait_for_kernels(lab, 0)


def test_course_tab_recovers_after_page_reload_and_kernel_crash(lab, working_directory):
    write_tables(working_directory / SPECIAL_NAME, log=EVENTS)
    click_context_menu_item(lab, "第1回", "Open in Lector")
    wait_for_dashboard(lab)
    previous_ids = wait_for_kernels(lab, 1)

    workspace_script = "jupyterapp.serviceManager.workspaces.fetch('default').then(JSON.stringify)"
    for _ in range(150):
        if '"current":"lector:' in lab.page.evaluate(workspace_script):
            break
        lab.page.wait_for_timeout(200)
    lab.page.reload()
    wait_for_dashboard(lab)
    [kernel_id] = wait_for_kernels(lab, 1)
    assert [kernel_id] != previous_ids

    # A server that is restarting the dead kernel may refuse at first to shut it down.
    lab.page.route("**/api/sessions/*", lambda route: route.fulfill(status=500), times=1)
    lab.page.evaluate(
        """async (id) => {
            const model = await jupyterapp.serviceManager.kernels.findById(id);
            const kernel = jupyterapp.serviceManager.kernels.connectTo({ model });
            kernel.requestExecute({ code: "import os; os._exit(1)" }).done.catch(() => {});
        }""",
        kernel_id,
    )
    expect(lab.find("[role=alert]")).to_contain_text("The kernel has stopped")
    wait_for_kernels(lab, 0)
    lab.find("button").filter(has_text="Try again").click()
    wait_for_dashboard(lab)


def test_orphaned_kernel_is_shut_down_on_page_load(lab):
    lab.page.evaluate(
        """async () => {
            const options = { path: "left", name: "", type: "lector" };
            const session = await jupyterapp.serviceManager.sessions.startNew(options);
            await session.kernel.info;
        }"""
    )
    wait_for_kernels(lab, 1)
    lab.page.reload()
    lab.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
    assert wait_for_kernels(lab, 0) == []


def test_input_error_is_shown_without_traceback_and_retry_succeeds(lab, working_directory):
    (working_directory / "<b>course").mkdir()
    click_context_menu_item(lab, "<b>course", "Open in Lector")
    expect(lab.find("[role=alert]")).to_contain_text("<b>course holds no decks and no tables")
    assert "Traceback" not in lab.find(".lector-app-card").inner_text()
    wait_for_kernels(lab, 0)
    write_tables(working_directory / "<b>course", log=EVENTS)
    lab.page.keyboard.press("Enter")
    wait_for_dashboard(lab)


def test_starter_notebook_runs_and_gets_unused_name(lab, working_directory):
    directory = write_tables(working_directory / SPECIAL_NAME, log=EVENTS)
    (directory / "lector.ipynb").write_text(
        existing_text := nbformat.writes(nbformat.v4.new_notebook())
    )
    click_context_menu_item(lab, "第1回", "New Lector notebook")
    expect(lab.page.get_by_role("heading", name="This course in Lector")).to_be_visible()
    nbformat.validate(nbformat.read(directory / "lector-2.ipynb", 4))
    lab.run_all()
    expect(lab.find(".jp-OutputArea").first).to_contain_text("12 events by 3 students")
    lab.find(".lector .lector").first.wait_for()
    assert (directory / "lector.ipynb").read_text() == existing_text


def test_launcher_copies_tutorials_and_keeps_edited_copy(lab, working_directory):
    lab.command("launcher:create", cwd=working_directory.name)
    lab.find(".jp-LauncherCard").filter(has_text="Lector tour").click()
    expect(lab.page.get_by_role("heading", name="A tour of Lector")).to_be_visible()
    tutorial_directory = working_directory / "lector-tour"
    assert {file.name for file in tutorial_directory.glob("*.ipynb")} == {
        file.name for file in TUTORIALS
    }

    lab.command("docmanager:save")
    lab.command("application:close-all")
    tour, last_tutorial = (
        tutorial_directory / "01-tour.ipynb",
        tutorial_directory / TUTORIALS[-1].name,
    )
    tour.write_text(tour.read_text("utf-8").replace("A tour of", "My notes on"), "utf-8")
    last_tutorial.unlink()
    lab.command("lector:open-tour")
    expect(lab.page.get_by_role("heading", name="My notes on Lector")).to_be_visible()
    assert last_tutorial.exists()


def test_lab_command_offers_other_kernel_when_lector_is_not_installed(
    browser, tmp_path, monkeypatch
):
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "data"))  # ahead of the environment's kernel
    launch = "from ipykernel.kernelapp import main; main()"
    launch_without_lector = f"import sys; sys.modules['lector_widgets'] = None; {launch}"
    for name, label, code in [
        ("python3", "Bare", launch_without_lector),
        ("other", "Full", launch),
    ]:
        argv = [sys.executable, "-c", code, "-f", "{connection_file}"]
        spec = tmp_path / "data" / "kernels" / name / "kernel.json"
        spec.parent.mkdir(parents=True)
        spec.write_text(json.dumps({"argv": argv, "display_name": label, "language": "python"}))
    directory = write_tables(
        tmp_path / SPECIAL_NAME, log=EVENTS
    )  # outside the working directory, so it becomes the root
    (directory / "pandas.py").write_text("raise SystemError('A student wrote this')")
    with serve_jupyter(tmp_path, ("lector_widgets", "lab", str(directory))) as server:
        lab = Lab(browser, server, directory)
        tab = lab.page.locator(".lector-app")
        expect(tab).to_contain_text("Lector is not installed in the kernel “Bare”")
        expect(tab).to_contain_text("第1回")
        tab.get_by_role("button", name="Use Full").click()
        wait_for_dashboard(lab)
        lab.close()


def test_lab_command_fails_when_directory_is_missing(tmp_path, capsys):
    assert main(["lab", str(tmp_path / "absent")]) == 1
    assert "absent does not exist" in capsys.readouterr().err
