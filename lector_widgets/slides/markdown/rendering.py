"""Rendering of Markdown to HTML.

The intermediate HTML lets one parser handle both Markdown and the HTML embedded in it.
"""

import functools
import re
from collections.abc import Sequence
from html import escape
from html.entities import html5
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin

from lector_widgets.slides import limits

_TEX_LAYOUT = re.compile(r"\\(?:begin|end|label|tag|(?:text)?color|[hv]space)\*?\{[^{}]*\}|\\\W|&")
_TEX_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
# A script that needs parentheses once its braces are gone: 2^{n+1}, or x^{2}y.
_COMPOUND_SCRIPT = re.compile(r"([_^])\{(?!-?\w+\}(?!\w)|\()([^{}]+)\}")
_TEX_COMMAND = re.compile(r"\\([a-zA-Z]+)")
_TEX_FUNCTION = re.compile(r"log|ln|exp|lim|max|min|arg|det|mod|(?:arc)?(?:sin|cos|tan)h?")
# HTML entities match TeX for most symbols and all Greek letters. These are the common exceptions.
_TEX_SYMBOLS = {"cdot": "·", "dot": "", "to": "→", "infty": "∞", "sqrt": "√", "neq": "≠"}
_TEX_SYMBOLS |= {"partial": "∂", "dots": "…", "ldots": "…", "cdots": "…"}

_NON_TEXT = re.compile(r"(?<=;base64,)[\w+/=]+|\x1b\[[\d;]*m")  # base64 images and ANSI colors
# Word processors and Japanese keyboards insert these where Markdown requires an ASCII space.
_PASTED_SPACE = re.compile(r"\xa0|(?<=[#*+-])\u3000")
# CommonMark ignores bold delimiters next to Japanese punctuation, as in **再帰（さいき）**は.
_MISSED_BOLD = re.compile(r"\*\*([^\s*](?:[^*]*[^\s*])?)\*\*")
# Emoji codes, footnote marks and Pandoc's attributes.
_HIDDEN_SYNTAX = re.compile(
    r"(?<![:A-Za-z0-9]):[a-z][a-z_]+:(?![:A-Za-z0-9])|\[\^\w+\]:?|\{[.#][a-z][^{}]*\}$"
)
_PANDOC_SCRIPTS = {"sup": re.compile(r"\^([^\s^]+)\^"), "sub": re.compile(r"~([^\s~]+)~")}
# For each unclosed delimiter, the parser scans the rest of the file.
_DELIMITER_PAIRS = {
    "<!--": ("<!--", "-->"),
    "<style": ("<style", "</style"),
    "\\[": (r"\\\[", r"\\\]"),
    "\\(": (r"\\\(", r"\\\)"),
    "\\begin": (r"\\begin\{", r"\\end\{"),
    "$$": (r"(?m)^[ \t]*\$\$", r"(?m)\$\$[ \t]*(?:\(\w+\))?$"),
}
_INLINE_MATH = ("math_inline", "math_single")
_DISPLAY_MATH = ("math_inline_double", "math_block", "math_block_label", "math_block_eqno")


@functools.cache
def create_parser(*, breaks: bool = False) -> MarkdownIt:
    """Return the Markdown parser. With `breaks`, as in Marp, each newline is a line break."""
    parser = MarkdownIt("commonmark", {"breaks": breaks}).enable(["table", "strikethrough"])
    parser.use(texmath_plugin, delimiters="brackets").use(amsmath_plugin)
    # Prices, as in "$5 or $10", are not math.
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.add_render_rule("text", _render_text)
    for token_type in (*_INLINE_MATH, *_DISPLAY_MATH, "amsmath"):
        parser.add_render_rule(token_type, _render_math)
    return parser


def preprocess_markdown(name: str, source: str) -> str:
    """Return `source` without embedded images. Raise `InputError` if it exceeds a size limit."""
    source = _PASTED_SPACE.sub(" ", _NON_TEXT.sub("", source))
    limits.validate_source_length(name, len(source))
    for delimiter, (opening, closing) in _DELIMITER_PAIRS.items():
        unclosed_count = len(re.findall(opening, source)) - len(re.findall(closing, source))
        limits.validate_unclosed_count(name, delimiter, unclosed_count)
    return source


def _render_text(
    _renderer: Any, tokens: Sequence[Token], index: int, _options: Any, environment: dict[str, Any]
) -> str:
    html = _MISSED_BOLD.sub(r"<b>\1</b>", escape(_HIDDEN_SYNTAX.sub("", tokens[index].content)))
    if environment.get("dialect") == "pandoc":
        for tag, pattern in _PANDOC_SCRIPTS.items():
            html = pattern.sub(rf"<{tag}>\1</{tag}>", html)
    return html


def _render_math(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    tag = "code" if tokens[index].type in _INLINE_MATH else "pre"
    return f"<{tag}>{escape(convert_tex_to_text(tokens[index].content))}</{tag}>"


def convert_tex_to_text(tex: str) -> str:
    """Return `tex` as one line of plain text, so that its commands are not indexed as words."""
    text = _TEX_FRACTION.sub(r"\1/\2", _TEX_LAYOUT.sub(" ", tex))
    text = _COMPOUND_SCRIPT.sub(r"\1(\2)", _TEX_COMMAND.sub(_convert_tex_command, text))
    return " ".join(re.sub("[{}]", "", text).split())


def _convert_tex_command(match: re.Match[str]) -> str:
    name = match[1]
    if _TEX_FUNCTION.fullmatch(name):
        return f" {name} "
    return _TEX_SYMBOLS.get(name, html5.get(f"{name};", ""))
