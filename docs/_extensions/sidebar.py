"""Append hidden toctrees to the root page, so that its source stays plain Markdown."""

from sphinx.application import Sphinx


def append_toctrees(app: Sphinx, document_name: str, source: list[str]) -> None:
    if document_name != app.config.root_doc:
        return
    for caption, pages in app.config.sidebar_sections.items():
        lines = ["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```", ""]
        source[0] += "\n".join(lines)


def setup(app: Sphinx) -> None:
    app.add_config_value("sidebar_sections", {}, "env")
    app.connect("source-read", append_toctrees)
