"""Render the demo courses' Markdown decks to PDF: `python -m scripts.demo.build`.

It needs `chromium` on PATH and the OFL fonts Lato, BIZ UDPGothic and JetBrains Mono (on Debian:
fonts-lato, fonts-morisawa-bizud-gothic, fonts-jetbrains-mono). They are TrueType, which Chromium
embeds as subset fonts; it would turn other kinds into nameless Type 3 outlines.

In a deck, `---` starts a slide and `|||` a second column. A quotation is a definition, `###` a
formula and a line in italics a caption. A fenced block is Python, or a figure named in `FIGURES`.

Each course's `syllabus.csv` lists model-labelled key terms, and is edited in the package directly.
"""

import shutil
from collections.abc import Callable
from pathlib import Path

from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from . import charts_en, charts_ja, diagrams

SOURCE_DIRECTORY = Path(__file__).parent
OUTPUT_DIRECTORY = SOURCE_DIRECTORY.parents[1] / "lector_widgets" / "demo" / "courses"
COURSE_TITLES = {"en": "Introduction to Statistics", "ja": "アルゴリズムとデータ構造"}
CHARTS = vars(charts_en) | vars(charts_ja)
FIGURES: dict[str, Callable[[str], str]] = {
    "cells": diagrams.draw_cells,
    "tree": diagrams.draw_trees,
    "chart": lambda name: CHARTS[f"draw_{name}"](),
}
FIND_OVERFLOW_SCRIPT = """[...document.querySelectorAll("section")].flatMap((slide, index) =>
  [...slide.querySelectorAll("main, .column, pre")].some((box) =>
    box.scrollHeight > box.clientHeight + 2 || box.scrollWidth > box.clientWidth + 2
  ) ? [index + 1] : [])"""


def render_fenced_block(text: str, kind: str, _attributes: str) -> str:
    """Render a fenced block. markdown-it uses the result verbatim only if it starts with `<pre`."""
    if kind in FIGURES:
        return f'<pre class="figure">{FIGURES[kind](text.strip())}</pre>'
    code = highlight(text, PythonLexer(), HtmlFormatter(nowrap=True))
    return f'<pre class="code">{code}</pre>'


def render_slide(text: str, page: int, course_title: str) -> str:
    markdown = MarkdownIt("commonmark", {"highlight": render_fenced_block}).enable("table")
    # CommonMark does not parse ** next to Japanese punctuation as bold.
    parts = text.strip().split("**")
    text = "".join(f"<b>{part}</b>" if index % 2 else part for index, part in enumerate(parts))
    title, _, body = text.partition("\n") if text.startswith("#") else ("", "", text)
    columns = "".join(
        f'<div class="column">{markdown.render(column)}</div>' for column in body.split("|||")
    )
    footer = f"<footer><span>{course_title}</span><span>{page}</span></footer>"
    return f"<section>{markdown.render(title)}<main>{columns}</main>{footer}</section>"


def render_deck(source: Path) -> str:
    language = source.parent.name
    slides = source.read_text("utf-8").split("\n---\n")
    title = slides[0].partition("\n")[0].removeprefix("# ")
    style = (SOURCE_DIRECTORY / "slides.css").read_text("utf-8")
    body = "".join(
        render_slide(text, page, COURSE_TITLES[language]) for page, text in enumerate(slides, 1)
    )
    return (
        f'<!doctype html><html lang="{language}"><title>{title}</title>'
        f"<style>{style}</style><body>{body}"
    )


def main() -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for source in sorted(SOURCE_DIRECTORY.glob("*/*.md")):
            page.set_content(render_deck(source))
            if overflowing_pages := page.evaluate(FIND_OVERFLOW_SCRIPT):
                print(f"{source.name}: content overflows on pages {overflowing_pages}")
            output_path = OUTPUT_DIRECTORY / source.relative_to(SOURCE_DIRECTORY).with_suffix(
                ".pdf"
            )
            page.pdf(path=output_path, prefer_css_page_size=True, print_background=True)


if __name__ == "__main__":
    main()
