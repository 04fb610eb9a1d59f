"""The interface between the widgets and the HTML export."""

import ast
from pathlib import Path

import pytest

from lector_widgets.widgets import html_export
from lector_widgets.widgets.base import ViewWidget


def test_view_widget_cannot_be_created_without_export_methods():
    class IncompleteView(ViewWidget):
        _bundle = "reading-view"

    with pytest.raises(TypeError, match=r"export_state.*get_student_ids.*render_preview"):
        IncompleteView()


def test_html_export_imports_no_widget_module():
    imported_modules = {
        node.module
        for path in Path(html_export.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("lector_widgets.widgets.")
    }
    assert all(module.startswith(html_export.__name__) for module in imported_modules)
