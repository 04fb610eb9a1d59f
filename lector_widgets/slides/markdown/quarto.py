"""Reader for Quarto and R Markdown: a presentation by slide, and any other document by section."""

import re
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import yaml

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_names
from lector_widgets.slides.documents import html_content
from lector_widgets.slides.documents.sections import paginate_document
from lector_widgets.slides.formats import read_text_file
from lector_widgets.slides.markdown.deck import DeckSettings, parse_deck, split_front_matter
from lector_widgets.slides.markdown.quarto_source import convert_source, parse_flag
from lector_widgets.slides.markdown.rendering import create_parser, preprocess_markdown
from lector_widgets.slides.model import Page

_PRESENTATION_FORMAT = re.compile("revealjs|beamer|pptx|_presentation|moon_reader")
_PRINT_FORMAT = re.compile("pdf|latex|beamer|docx|word|pptx|powerpoint|typst")
# Formats for which Pandoc infers the slide level from the headings.
_INFERRED_LEVEL_FORMAT = re.compile("pptx|(?:beamer|slidy|powerpoint)_presentation")
_HEADING_WITH_CONTENT = re.compile(r"^(#{1,6}) .*\n\s*(?=[^\s#])(?!---)", re.M)
_CODE_BLOCK = re.compile(r"^(`{3,})\n.*?^\1$", re.M | re.S)

_REMARK_NOTES = re.compile(r"^\?\?\?[ \t]*$.*", re.M | re.S)
_REMARK_PROPERTIES = re.compile(
    r"\A\s*(?:(?:class|name|layout|template|count|exclude|background-[a-z]+):.*(?:\n|\Z))+"
)
_REMARK_HIDDEN = re.compile(r"^(?:layout|exclude): *true", re.M)
_REMARK_CLASS = re.compile(r"(?<![\w)\]])(?:\.[A-Za-z][\w-]*)+\[|[\[\]]")


def read_pages(path: Path, encoding: str | None = None) -> list[Page]:
    """Return the slides or sections of the first output format in the front matter."""
    front_matter, body = split_front_matter(
        preprocess_markdown(path.name, read_text_file(path, encoding))
    )
    metadata = _parse_front_matter(path.name, front_matter)
    output_format, settings = _get_output_format(metadata)
    is_presentation = bool(_PRESENTATION_FORMAT.search(output_format))
    # Quarto hides the code of a presentation by default, and R Markdown never does.
    options = {"echo": not (is_presentation and path.suffix.lower() == ".qmd"), "include": True}
    knitr_options = _get_mapping(_get_mapping(settings, "knitr"), "opts_chunk")
    for values in (
        knitr_options,
        _get_mapping(metadata, "execute"),
        _get_mapping(settings, "execute"),
        settings,
    ):
        options |= {key: parse_flag(text) for key in options if (text := _get_text(values, key))}
    formats = {output_format, output_format.rpartition("-")[2], *_list_aliases(output_format)}
    source, included_files = convert_source(body, formats, options)
    title = _get_text(settings, "title")
    if is_presentation:
        pages = _parse_presentation(path.name, source, output_format, settings)
    else:
        html = create_parser().render(source, {"dialect": "pandoc"})
        content = html_content.select_content(
            html_content.parse_html(path.name, f"<h1>{escape(title)}</h1>{html}")
        )
        pages = paginate_document(path.name, [html_content.extract_paragraphs(content)])
    if included_files and pages:
        problem = (
            f"the text that it includes from {format_names(included_files)} is left out. "
            "Add its rendering as HTML or PDF."
        )
        pages[0] = replace(pages[0], problems=(problem,))
    return pages


def describe_exclusion(path: Path, encoding: str | None = None) -> str | None:
    """Return why `path` is no material, if its name marks it as a part of another file."""
    if path.name.startswith("_"):
        return (
            f"{path.name} starts with _, so it is not rendered on its own. To read it, rename it."
        )
    return None


def _parse_front_matter(name: str, text: str) -> dict[str, Any]:
    try:
        # BaseLoader builds only strings, lists and dicts, and ignores tags such as `!r`.
        metadata = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "problem", None) or type(error).__name__
        raise InputError(
            f"{name} has front matter that is not valid YAML ({cause}). Correct it."
        ) from error
    return metadata if isinstance(metadata, dict) else {}


def _get_output_format(metadata: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the name of the first output format, and `metadata` with that format's options."""
    for key in ("format", "output"):
        if formats := _get_mapping(metadata, key):
            name = next(iter(formats))
            return name, metadata | _get_mapping(formats, name)
        if name := _get_text(metadata, key):
            return name, metadata
    return "html", metadata


def _list_aliases(output_format: str) -> list[str]:
    if re.search("pdf|latex|beamer", output_format):
        return ["pdf", "latex"]
    return [] if _PRINT_FORMAT.search(output_format) else ["html", "html:js"]


def _get_mapping(values: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := values.get(key), dict) else {}


def _get_text(values: dict[str, Any], key: str) -> str:
    return value if isinstance(value := values.get(key), str) else ""


def _parse_presentation(
    name: str, source: str, output_format: str, settings: dict[str, Any]
) -> list[Page]:
    title = _get_text(settings, "title")
    if "moon_reader" in output_format:
        title = title if parse_flag(_get_text(settings, "seal")) else ""
        slides = map(_convert_remark_slide, re.split(r"(?m)^---$", source))
        source = "\n\n---\n\n".join(slide for slide in slides if slide is not None)
        return parse_deck(name, source, DeckSettings("pandoc", frozenset({"---"}), title=title))
    level = _get_text(settings, "slide-level") or _get_text(settings, "slide_level")
    if not level and _INFERRED_LEVEL_FORMAT.search(output_format):
        markers = _HEADING_WITH_CONTENT.findall(_CODE_BLOCK.sub("code", source))
        level = str(min(map(len, markers), default=2))
    levels = frozenset(range(1, (int(level) if level in list("0123456") else 2) + 1))
    separators = frozenset(re.findall(r"(?m)(?<=\n\n)(?:-{3,}|\*{3,})$", source))
    return parse_deck(name, source, DeckSettings("pandoc", separators, levels, title))


def _convert_remark_slide(slide: str) -> str | None:
    """Return a slide of xaringan as plain Markdown, or None if it is a template or excluded."""
    if properties := _REMARK_PROPERTIES.match(slide):
        if _REMARK_HIDDEN.search(properties[0]):
            return None
        slide = slide[properties.end() :]
    steps = re.split(r"(?m)^--$", slide)
    slide = "\n".join(_REMARK_NOTES.sub("", step) for step in steps)
    closings: list[str] = []  # what replaces the bracket that closes each open one

    def remove_class(match: re.Match[str]) -> str:
        if match[0] == "]":
            return closings.pop() if closings else "]"
        closings.append("]" if match[0] == "[" else "")
        return "[" if match[0] == "[" else ""

    return _REMARK_CLASS.sub(remove_class, slide)
