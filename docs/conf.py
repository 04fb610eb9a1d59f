"""Sphinx configuration. `python -m sphinx -W docs site` builds the manual into `site/`."""

import sys
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).resolve().parent
sys.path[:0] = [str(DOCS_DIRECTORY.parent), str(DOCS_DIRECTORY / "_extensions")]

from lector_widgets import __version__  # noqa: E402

project = "Lector"
release = __version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "api_reference",
    "sidebar",
]

# A page that is missing here is in no toctree, which fails the build.
sidebar_sections = {
    "Start": ["installing", "getting-started", "workshop"],
    "Guides": [
        "guides/exporting",
        "guides/dashboard",
        "guides/topics",
        "guides/review",
        "guides/reading",
        "guides/video",
        "guides/risk",
        "guides/student-map",
        "guides/highlights",
        "guides/highlight-scores",
        "guides/navigation",
        "guides/learners",
        "guides/reports",
        "guides/spark",
    ],
    "Reference": [
        "reference/settings",
        "reference/input-files",
        "reference/event-streams",
        "reference/slides",
        "reference/api",
        "reference/glossary",
    ],
    "Methods": ["methods/papers", "methods/benchmarks"],
    "Contributing": ["development"],
}

myst_heading_anchors = 4

default_role = "literal"  # `name` in a docstring is code, as in Markdown
add_module_names = False
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 88
autodoc_member_order = "groupwise"
autodoc_preserve_defaults = True
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
python_use_unqualified_type_names = True
napoleon_numpy_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]

html_theme = "furo"
html_title = f"Lector {release}"
html_copy_source = False
html_show_sourcelink = False
html_show_copyright = False
html_show_sphinx = False
html_theme_options: dict[str, object] = {"top_of_page_buttons": []}
