"""Jupyter Notebook 7 uses JupyterLab's components in another shell."""

import nbformat
from playwright.sync_api import expect

from tests.browser.lab import Lab, serve_jupyter
from tests.widgets.widget_factories import CREATE_WIDGETS_CODE


class Notebook(Lab):
    """One browser tab on one notebook."""

    def load_page(self, url, token):
        self.page.goto(f"{url}notebooks/widgets.ipynb?token={token}")
        self.page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext")


def test_widgets_work_in_notebook_7_and_save_previews(browser, tmp_path):
    with serve_jupyter(tmp_path, ("notebook",)) as server:
        cells = [*map(nbformat.v4.new_code_cell, (CREATE_WIDGETS_CODE, "display(*widgets)"))]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=kernel)
        nbformat.write(notebook, tmp_path / "root" / "widgets.ipynb")
        tab = Notebook(browser, server, tmp_path / "root")
        tab.run_all()
        widget_count = int(tab.python("len(widgets)"))
        expect(tab.find(".jp-OutputArea-output:has(.lector)")).to_have_count(widget_count)

        tab.find(".lector").first.focus()
        tab.page.keyboard.press("ArrowRight")
        tab.wait_for_value("widgets[0].page", 4)
        expect(tab.find(".lector").get_by_role("alert").filter(visible=True)).to_have_count(0)

        tab.command("docmanager:save")
        tab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        tab.load_page(*server)
        expect(tab.find(".lector-preview")).to_have_count(widget_count)
        tab.close()
    assert tab.outside == []
    assert [stack for stack in tab.errors if "blob:" in stack or "lector" in stack] == []
