import json

from playwright.sync_api import expect

from tests.widgets.widget_factories import CREATE_WIDGETS_CODE

DISPLAY_CELL = """
import time
from lector_widgets.progress import create_progress_bar
with create_progress_bar(1, "Waiting", "step") as bar:
    time.sleep(1.1)  # long enough for the bar to appear
    bar.update()
display(*widgets)
"""
ARE_IMAGES_LOADED = "(images) => images.every((image) => image.naturalWidth > 300)"


def reopen_notebook(lab, name, **options):
    lab.page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    lab.command("docmanager:open", path=name, **options)
    return lab.find(".lector-preview")


def test_saved_notebook_is_small_and_reopens_with_previews(lab):
    lab.open(CREATE_WIDGETS_CODE, DISPLAY_CELL)
    widget_count = int(lab.python("len(widgets)"))
    live_outputs = lab.find(".jp-OutputArea-output:has(.lector)")
    expect(live_outputs).to_have_count(widget_count)
    expect(lab.find(".lector-preview")).to_have_count(0)
    name = lab.page.evaluate("jupyterapp.shell.currentWidget.context.path")
    lab.command("docmanager:save")
    saved = (lab.root / name).read_text("utf-8")
    assert len(saved) < 40_000 * widget_count
    assert "widgets" not in json.loads(saved)["metadata"]
    assert lab.python("logs.students[0]").strip("'") not in saved

    # The widgets are restored while their kernel is running.
    reopen_notebook(lab, name)
    expect(lab.find(".jp-OutputArea-output:has(.lector)").first).to_be_visible()

    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    previews = reopen_notebook(
        lab, name, kernelPreference={"shouldStart": False, "canStart": False}
    )
    expect(previews).to_have_count(widget_count)
    expect(lab.find(".jp-Notebook")).not_to_contain_text("Loading widget")
    expect(previews.first).to_contain_text("Run the notebook's cells again")
    lab.page.wait_for_function(ARE_IMAGES_LOADED, arg=previews.locator("img").element_handles())

    # A new kernel lacks the widgets, and ipywidgets then reports each, and the bar, as an error.
    errors = []
    lab.page.on("console", lambda message: errors.append("model not found" in message.text))
    with lab.page.expect_console_message(lambda _: sum(errors) > widget_count):
        previews = reopen_notebook(lab, name)
    expect(previews).to_have_count(widget_count)
    expect(lab.find(".jp-Notebook")).not_to_contain_text("Error displaying")
