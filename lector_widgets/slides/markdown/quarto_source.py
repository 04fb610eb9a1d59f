"""Conversion of a Quarto or R Markdown source to the plain Markdown that its rendering shows.

No chunk is run, so outputs are absent.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})[ \t]*(.*)")
_CHUNK_HEADER = re.compile(r"\{([A-Za-z]\w*)(?=[\s,}])(.*)")
_OPTION_LINE = re.compile(r"[ \t]*(?:#|//|--|%%)\|(.*)")
_OPTION = re.compile(r"\b(echo|include)\s*[=:]\s*[\"']?(\w+)")
_GLOBAL_OPTIONS = re.compile(r"^[^#\n]*?opts_chunk\$set\(((?:[^()]|\([^()]*\))*)", re.M)
_FALSE_VALUES = ("f", "false", "no")
_UNPRINTED_ENGINES = ("mermaid", "dot", "tikz", "comment")

_DIV = re.compile(r"[ \t]*:{3}[: \t]*(.*)")
_HIDING_CLASS = re.compile(r"(?:^|[.{])(?:notes|hidden|footer)(?![\w-])")
_CONDITION = re.compile(r"(when|unless)-(format|profile|meta)=[\"']?([\w:.-]+)")
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
_ATTRIBUTES = r"\{[ \t]*(?:[.#][A-Za-z]|-[ }]|[\w-]{2,}=)[^{}\n]*\}?"
_HEADING_ATTRIBUTES = re.compile(rf"{_ATTRIBUTES}$")
_INLINE_CODE = re.compile(r"(?<!`)(`++)([^`\n]++)\1(\{=\w+\}|\{\.\w+\})?")
_INLINE_EXPRESSION = re.compile(r"r\s|\{\w+\}\s")
_SPAN = re.compile(rf"\[([^\[\]]*)\]({_ATTRIBUTES})")
_UNPRINTED_SYNTAX = re.compile(
    rf"\{{\{{<[^<>]*>\}}\}}|(?<=\)){_ATTRIBUTES}"  # shortcodes, and attributes of images and links
    r"| ?\[[^\[\]@]*(?<!\w)@\w[^\[\]]*\](?!\()|\\?(?<![\w/])@(?:ref\([^()]*\)|[a-z]{2,3}-[\w-]+)"
    r"|(?<=\$\$) *\{#[\w-]+\}|^\. \. \.$|^\\(?:newpage|pagebreak|clearpage) *$"
)
_INCLUDE = re.compile(r"\{\{<\s*include\s+([^\s<>]+)")
_CHILD = re.compile(r"\bchild\s*[=:]\s*(?:c\()?[\"']?([^\"'\s,}]+)")
_COMMENT_OR_FENCE = re.compile(
    r"^[ \t]*(`{3,})[^`\n]*\n.*?^[ \t]*\1|`[^`\n]+`|(<!--.*?-->)", re.M | re.S
)


class PlainMarkdown(NamedTuple):
    """The visible Markdown of a source, and the files that the source includes."""

    text: str
    included_files: list[str]


def convert_source(
    source: str, formats: Collection[str], options: dict[str, bool]
) -> PlainMarkdown:
    """Remove hidden chunks, notes, comments and Pandoc's attributes from `source`.

    Args:
        source: The Markdown after the front matter.
        formats: The names that match the output format in a condition such as `when-format`.
        options: The defaults of the chunk options `echo` and `include`.
    """
    source = _COMMENT_OR_FENCE.sub(lambda match: "" if match[2] else match[0], source)
    output: list[str] = []
    included_files: list[str] = []
    hidden_divs: list[bool] = []  # for each open div, whether it or an outer one is hidden
    options, lines = dict(options), iter(source.split("\n"))
    for line in lines:
        is_hidden = bool(hidden_divs and hidden_divs[-1])
        if fence := _FENCE.match(line):
            code = list(_take_code(lines, fence[1]))
            included_files += _CHILD.findall(fence[2])
            converted = _convert_block(fence[1], fence[2], code, options)
        elif div := _DIV.match(line):
            if div[1]:
                hidden_divs.append(is_hidden or _is_hidden(div[1], formats))
            elif hidden_divs:
                hidden_divs.pop()
            converted = [""]
        else:
            included_files += [] if is_hidden else _INCLUDE.findall(line)
            converted = [_convert_line(line, formats, is_in_div=bool(hidden_divs))]
        output += [] if is_hidden else converted
    return PlainMarkdown("\n".join(output), included_files)


def parse_flag(value: str) -> bool:
    """Return the truth of a chunk option's `value`, as R or YAML spells it."""
    return value.lower() not in _FALSE_VALUES


def _take_code(lines: Iterator[str], fence: str) -> Iterator[str]:
    """Consume `lines` up to the closing `fence`, and yield those before it."""
    for line in lines:
        if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            return
        yield line


def _convert_block(fence: str, info: str, code: list[str], options: dict[str, bool]) -> list[str]:
    """Return the visible lines of a fenced block. A chunk may update the default `options`."""
    if info.startswith("{="):
        return ["", *code, ""] if info.startswith("{=html") else [""]
    if header := _CHUNK_HEADER.match(info):
        settings = [header[2], *(match[1] for line in code if (match := _OPTION_LINE.match(line)))]
        is_printed = all((options | _parse_options(settings)).values())
        code = [line for line in code if not _OPTION_LINE.match(line)]
        options |= _parse_options(_GLOBAL_OPTIONS.findall("\n".join(code)))
        if not is_printed or header[1] in _UNPRINTED_ENGINES:
            return [""]
    return [fence, *code, fence]


def _parse_options(texts: list[str]) -> dict[str, bool]:
    return {key: parse_flag(value) for text in texts for key, value in _OPTION.findall(text)}


def _is_hidden(attributes: str, formats: Collection[str]) -> bool:
    """Return whether a div or span is hidden. No profile or metadata condition holds."""
    conditions = _CONDITION.findall(attributes)
    is_met = all(
        (kind == "format" and value in formats) == (mode == "when")
        for mode, kind, value in conditions
    )
    if "content-hidden" in attributes:
        return is_met
    if "content-visible" in attributes:
        return not is_met
    return bool(_HIDING_CLASS.search(attributes))


def _convert_line(line: str, formats: Collection[str], *, is_in_div: bool) -> str:
    if not any(map(str.isalnum, line)):  # after text, two trailing spaces are a line break
        line = line.rstrip()
    if heading := _HEADING.match(line):
        attributes = _HEADING_ATTRIBUTES.search(line.rstrip())
        is_attached = attributes is None or line[attributes.start() - 1] == "]"  # to a span
        text = heading[2] if is_attached else _HEADING_ATTRIBUTES.sub("", heading[2].rstrip())
        text = _convert_inline(text, formats).strip()
        if is_in_div:  # the title of a callout or a tab starts no slide
            return f"\n**{text}**\n" if text else ""
        is_hidden = attributes and re.search(r"visibility=[\"']?hidden", attributes[0])
        return f"{heading[1]} {text}" + (" {.slide visibility=hidden}" if is_hidden else "")
    return _convert_inline(line, formats)


def _convert_inline(line: str, formats: Collection[str]) -> str:
    """Return `line` without inline expressions and Pandoc's syntax. Code spans are unchanged."""
    code_spans: list[str] = []

    def mask_code(match: re.Match[str]) -> str:
        is_raw = (match[3] or "").startswith("{=")
        is_expression = len(match[1]) == 1 and _INLINE_EXPRESSION.match(match[2])
        code_spans.append("" if is_raw or is_expression else f"{match[1]}{match[2]}{match[1]}")
        return f"\0{len(code_spans) - 1}\0"

    line = _INLINE_CODE.sub(mask_code, line)
    line = _SPAN.sub(lambda match: "" if _is_hidden(match[2], formats) else match[1], line)
    line = _UNPRINTED_SYNTAX.sub("", line)
    return re.sub(r"\0(\d+)\0", lambda match: code_spans[int(match[1])], line)
