"""Detection of a Markdown deck's dialect, and splitting of its source into slides."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, Literal

from markdown_it.token import Token

from lector_widgets.slides import limits
from lector_widgets.slides.formats import read_text_file
from lector_widgets.slides.html_text import parse_slide_html
from lector_widgets.slides.markdown.rendering import (
    create_parser,
    preprocess_markdown,
)
from lector_widgets.slides.model import WIDESCREEN_ASPECT_RATIO, Page

# A deck may open with a separator, so front matter must start with a setting.
_FRONT_MATTER = re.compile(
    r"\A\s*---+[ \t]*\n\s*((?:#.*\n)*(?!Notes?:)[\w$-]+ ?:(?s:.*?))^(?:---+|\.\.\.)[ \t]*$", re.M
)
# Marp accepts invalid YAML, such as `color: #fff`, so lines are matched without a YAML parser.
_SETTING = re.compile(r"^[ \t]*([\w$-]+)[ \t]*:[ \t]*(.*)", re.M)
_COMMENT = re.compile(r"^<!--(.*?)-->", re.M | re.S)
_MARP_KEYS = {"paginate", "_paginate", "headingDivider", "_class", "_header", "_footer"}
_REVEAL_KEYS = {"revealOptions", "slideOptions", "separator", "verticalSeparator"}
_REVEAL_COMMENT = re.compile(r"^<!--\s*\.slide:|\.element:.*-->$", re.M)
_PANDOC_FORMAT = re.compile(r"^[ \t]*(?:(?:format|output):[ \t]*)?(?:revealjs|beamer)", re.M)
_REGEX_SYNTAX = re.compile(r"\\[rns][?*+]?|[\^$\\]")

Dialect = Literal["marp", "reveal", "pandoc"]

_SECTION_LEVELS = (1, 2, 3)  # of the headings that start a slide if there are no separators

_NOTES = re.compile(r"\s*(?:notes?:|\?\?\?\s*$)", re.I)
_FENCED_DIV = re.compile(r":{3,}\s*(.*)")  # Pandoc's, around columns and notes
_VERBATIM_HTML = re.compile(r"\s*<(?:!--|pre|style|script).*\n.", re.I | re.S)  # of several lines
_HIDDEN_ATTRIBUTE = r"""visibility=["']?hidden\b"""
# The comment of reveal.js, and the directive that Marp users add with a plugin.
_HIDDEN_COMMENT = re.compile(
    rf"<!--\s*\.?slide\b[^<>]*{_HIDDEN_ATTRIBUTE}|^(?:<!--)?[ \t]*_hide: *true\b", re.M
)
_HIDDEN_HEADING = re.compile(rf"\s*#{{1,6}} [^{{\n]*\{{[^{{}}\n]*{_HIDDEN_ATTRIBUTE}")  # Quarto
_EXCLUDED = re.compile(r"\s*(?:[\w-]+:.*\n)*exclude: *true *$", re.M)  # remark

_DOCUMENT_NAME = re.compile(
    r"(?<![a-z])(?:read_?me|notes?|memo|todo|change(?:s|log)|licen[cs]e|contributing|syllabus"
    r"|homework|assignments?|minutes)(?![a-z])|ノート|メモ(?!リ|化)|シラバス|議事録|課題",
    re.I,
)
_HEADING = re.compile(r"^#{1,6} |^(?:===+|-----+)$|<h[1-6]", re.M)
_MAX_SLIDE_LENGTH = 1000  # characters; a typical section of a document has more


@dataclass(frozen=True)
class DeckSettings:
    """The settings from a deck's front matter and directives that control its splitting."""

    dialect: Dialect | None
    separators: frozenset[str]  # whole lines
    divider_levels: frozenset[int] = frozenset()  # the levels of heading that start a slide
    title: str = ""
    is_declared: bool = True  # in the front matter, since a README may quote a dialect's comments


def read_pages(path: Path, encoding: str | None = None) -> list[Page]:
    """Return a page for each slide. A file with no separators is split at its headings."""
    settings, source = _read_markdown(path, encoding)
    return parse_deck(path.name, source, settings)


def parse_deck(name: str, source: str, settings: DeckSettings) -> list[Page]:
    """Return a page for each slide of `source`, which is preprocessed and has no front matter."""
    slides = _split_slides(source, settings)
    if len(slides) == 1 and not settings.dialect:
        slides = split_sections(source)
    limits.validate_page_count(name, len(slides))
    parser = create_parser(breaks=settings.dialect == "marp")
    # The slides share one environment, since one may define a link that another uses.
    environment: dict[str, Any] = {"dialect": settings.dialect}
    parser.parse(source, environment)
    pages = [
        Page([], WIDESCREEN_ASPECT_RATIO, hidden=True)
        if _is_hidden(slide)
        else parse_slide_html(parser.render(slide, environment) + _render_header(slide))
        for slide in slides
    ]
    if settings.dialect == "pandoc" and settings.title:
        pages.insert(0, parse_slide_html(f"<h1>{escape(settings.title)}</h1>"))
    return pages


def is_deck(path: Path, encoding: str | None = None) -> bool:
    """Return whether `path` declares a slide dialect, or has short slides with headings."""
    settings, source = _read_markdown(path, encoding)
    if settings.is_declared:
        return True
    if _DOCUMENT_NAME.search(path.stem):
        return False
    slides = _split_slides(source, settings)
    heading_count = sum(bool(_HEADING.search(slide)) for slide in slides)
    is_slide_like = 2 * heading_count > len(slides) and median(map(len, slides)) < _MAX_SLIDE_LENGTH
    return len(slides) > 1 and (is_slide_like or bool(settings.dialect))


def _read_markdown(path: Path, encoding: str | None) -> tuple[DeckSettings, str]:
    return _parse_settings(preprocess_markdown(path.name, read_text_file(path, encoding)))


def _render_header(slide: str) -> str:
    """Return Marp's `_header` as an h6: some themes show it as the title if there is no heading."""
    header = _parse_directives(slide).get("_header", "")
    return f"<h6>{create_parser().renderInline(header)}</h6>"


def split_front_matter(source: str) -> tuple[str, str]:
    """Return the front matter of `source`, which may be empty, and the Markdown after it."""
    match = _FRONT_MATTER.match(source)
    return (match[1], source[match.end() :]) if match else ("", source)


def parse_separator(pattern: str) -> str:
    """Return the line that a separator of reveal.js, which is a regular expression, matches."""
    return _REGEX_SYNTAX.sub("", pattern)


def _parse_settings(source: str) -> tuple[DeckSettings, str]:
    """Return a deck's settings, and its Markdown without the front matter."""
    front_matter, body = split_front_matter(source)
    values = _parse_directives(body) | _parse_key_values(front_matter)
    declared = _detect_dialect(_parse_key_values(front_matter), front_matter)
    dialect = declared or _detect_dialect(values, "")
    if not dialect and _REVEAL_COMMENT.search(body):
        dialect = "reveal"
    patterns = (values.get(key, "") for key in ("separator", "verticalSeparator"))
    custom = map(parse_separator, patterns)
    separators = frozenset({"---", "----", "--", *custom} - {""})
    levels = _parse_heading_levels(values.get("headingDivider", "2" if dialect == "pandoc" else ""))
    return DeckSettings(dialect, separators, levels, values.get("title", ""), bool(declared)), body


def _parse_directives(source: str) -> dict[str, str]:
    """Return the settings in the HTML comments of `source`, which Marp calls directives."""
    return _parse_key_values("\n".join(_COMMENT.findall(source)))


def _detect_dialect(values: dict[str, str], front_matter: str) -> Dialect | None:
    if values.get("marp", "").lower().startswith("true") or _MARP_KEYS & values.keys():
        return "marp"
    if _PANDOC_FORMAT.search(front_matter):
        return "pandoc"
    return "reveal" if _REVEAL_KEYS & values.keys() or values.get("type") == "slide" else None


def _parse_key_values(text: str) -> dict[str, str]:
    return {key: value.strip().strip("\"'") for key, value in _SETTING.findall(text)}


def _parse_heading_levels(divider: str) -> frozenset[int]:
    """Parse a `headingDivider`: a list of levels, or a number for all levels up to it."""
    levels = [int(digit) for digit in re.findall("[1-6]", divider)]
    return frozenset(levels if "[" in divider else range(1, max(levels, default=0) + 1))


def _split_slides(source: str, settings: DeckSettings) -> list[str]:
    """Split `source` at the dialect's separators outside code, math and comments, without notes."""
    lines, tokens = source.split("\n"), create_parser().parse(source)
    if settings.dialect == "marp":
        breaks = {token.map[0] for token in _iter_top_level_tokens(tokens, "hr") if token.map}
    else:
        verbatim_lines = _find_verbatim_lines(tokens)
        text_lines = set(range(len(lines))) - verbatim_lines
        breaks = {index for index in text_lines if lines[index].rstrip() in settings.separators}
    starts = _find_heading_lines(tokens, settings.divider_levels)
    if settings.dialect != "marp" and (breaks or starts):
        _clear_notes(lines, text_lines, breaks | starts, settings.dialect == "pandoc")
    slides = []
    for before, after in pairwise([-1, *sorted(breaks), len(lines)]):
        slides += _split_lines(lines, range(before + 1, after), starts)
    return slides


def split_sections(source: str) -> list[str]:
    """Split `source`, which has no slide separators, at its headings."""
    lines = source.split("\n")
    starts = _find_heading_lines(create_parser().parse(source), _SECTION_LEVELS)
    return _split_lines(lines, range(len(lines)), starts)


def _is_hidden(slide: str) -> bool:
    """Return whether a directive in `slide` hides it. A directive inside code does not."""
    if _HIDDEN_HEADING.match(slide) or _EXCLUDED.match(slide):
        return True
    if not _HIDDEN_COMMENT.search(slide):
        return False
    tokens = (part for token in create_parser().parse(slide) for part in token.children or [token])
    return any(t.type.startswith("html") and _HIDDEN_COMMENT.search(t.content) for t in tokens)


def _iter_top_level_tokens(tokens: list[Token], token_type: str) -> Iterator[Token]:
    return (token for token in tokens if token.type == token_type and token.level == 0)


def _find_heading_lines(tokens: list[Token], levels: Collection[int]) -> set[int]:
    headings = _iter_top_level_tokens(tokens, "heading_open")
    return {token.map[0] for token in headings if token.map and int(token.tag[1]) in levels}


def _find_verbatim_lines(tokens: list[Token]) -> set[int]:
    return {
        index
        for token in tokens
        if token.type.startswith(("fence", "code_block", "math_block"))
        or (token.type == "html_block" and _VERBATIM_HTML.match(token.content))
        for index in range(*token.map or [0])
    }


def _clear_notes(lines: list[str], text_lines: set[int], starts: set[int], is_pandoc: bool) -> None:
    """Clear speaker notes in `lines`: notes divs and, unless `is_pandoc`, all after `Note:`."""
    in_note = in_notes_div = False
    for index, line in enumerate(lines):
        if index in starts:
            in_note = in_notes_div = False
        div = _FENCED_DIV.match(line) if index in text_lines else None
        if div:
            in_notes_div = "notes" in div[1]
        in_note = in_note or (not is_pandoc and index in text_lines and bool(_NOTES.match(line)))
        if in_note or in_notes_div or div:
            lines[index] = ""


def _split_lines(lines: list[str], span: range, starts: set[int]) -> list[str]:
    bounds = [span.start, *(index for index in span if index in starts), span.stop]
    first, *rest = ("\n".join(lines[start:stop]) for start, stop in pairwise(bounds))
    # Comments and styles before the first heading do not form a slide.
    visible_text = re.sub(r"<!--.*?-->|<style.*?</style>", "", first, flags=re.S).strip()
    return [first, *rest] if visible_text or not rest else [f"{first}\n{rest[0]}", *rest[1:]]
