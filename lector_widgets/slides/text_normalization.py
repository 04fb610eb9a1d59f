"""Normalization of Unicode, bullets, superscripts and OCR errors, so that equal words match."""

import functools
import re
import unicodedata
from dataclasses import replace

import numpy as np

from lector_widgets.slides.model import Paragraph, Style
from lector_widgets.slides.text_editing import BULLET, UNSPACED, replace_matches, replace_spans

_SUPERSCRIPTS = "⁰¹²³⁴-⁾ⁿʰ-ʸˡ-ˣᴬ-ᵡᶜᶠᶻⁱ"
_SUBSCRIPTS = "₀-₎ₐ-ₜᵢ-ᵪⱼ"
_SCRIPT_CHARACTERS = _SUPERSCRIPTS + _SUBSCRIPTS  # which NFKC would map to the baseline

_SCRIPT_FLAGS = np.uint8(Style.SUPERSCRIPT | Style.SUBSCRIPT)
_UNICODE_RUN = re.compile(
    f"(?P<raised>[{_SUPERSCRIPTS}]+(?:[,–-][{_SUPERSCRIPTS}]+)*)|[{_SUBSCRIPTS}]+"
)
_FLAGGED_RUN = re.compile(r"\^(?: *\^)*|_(?: *_)*")
_TO_SUPERSCRIPT = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_TO_SUBSCRIPT = str.maketrans("0123456789+-−–", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋")
_NUMERIC = re.compile("[0-9+−–-]+")
_CONTEXT_LENGTH = 40

_REFERENCES = r"[0-9]{1,3}(?: ?[,–-] ?[0-9]{1,3})*"
_CITATION = re.compile(rf"[(※*注]?{_REFERENCES}\)?|[a-e](?:, ?[a-e])*")
# No exponent is written in these ways.
_CERTAIN_CITATION = re.compile(
    rf"\[{_REFERENCES}\]|[※注*][0-9]{{1,2}}|{_REFERENCES}\)|[0-9]{{1,3}}, ?{_REFERENCES}"
)
_INLINE = re.compile(rf"[^\w+−–-]+|.*(?:[{UNSPACED}]|[^\W\d]{{3}} \w).*")  # ®, or small prose
_ORDINAL = re.compile("st|nd|rd|th|er|re|ère|ème|nde?|[eoa]")
# What a footnote mark follows: a word, a year, or the punctuation that ends a phrase.
_PROSE_END = re.compile(
    rf"(?:(?P<word>[A-Za-zÀ-ÖØ-öø-ɏЀ-ӿ]{{3,}})(?:-?[0-9]+)?|\b(?:19|20)[0-9]{{2}})[)\]]? ?$"
    rf"|[.,;:!?%\"”’{UNSPACED}가-힣] ?$"
)
_EXPONENT_BASE = re.compile(
    r"(?:arc)?(?:sin|cos|tan|sec|csc|cot)h?|log|exp|chi|sigma|rad|min|sec(?:ond)?s?|[mµμk]?mol"
    r"|(?:kilo|centi|milli)?met(?:er|re)s?|inch(?:es)?|f(?:oo|ee)t|yards?|miles?|units?|pixels?",
    re.I,
)
_FORMULA = re.compile("[=∝≈×÷]")
# A bracketed expression, a divisor or factor as in kg/height², or a unit such as GeV.
_OPERAND_END = re.compile(r"\([^()]*(?:[+−*/]| - )[^()]*\)$|[/*·] ?\w+$|\b[kMGT][a-z]?[A-Z][a-z]?$")
_ELEMENT = re.compile(r"[B-Z][a-z]?(?![a-z])|A[glmrsu](?![a-z])|CO|NMR")

# Fonts share a glyph between a kanji and its radical, and PDF writers then report the radical.
# NFKC maps the Kangxi block to kanji, but not these homoglyphs in CJK Radicals Supplement.
_RADICALS = (
    "⺂乛 ⺃乚 ⺄乙 ⺅亻 ⺆冂 ⺇几 ⺉刂 ⺊卜 ⺋㔾 ⺌小 ⺍小 ⺎兀 ⺏尣 ⺐尢 ⺒巳 ⺓幺 ⺔彑 ⺕彐 "
    "⺖忄 ⺗心 ⺘扌 ⺙攵 ⺛旡 ⺜日 ⺝月 ⺞歺 ⺠民 ⺡氵 ⺢氺 ⺣灬 ⺤爫 ⺥爫 ⺦丬 ⺧牛 ⺨犭 ⺩王 "
    "⺪疋 ⺫罒 ⺬示 ⺭礻 ⺮竹 ⺯糹 ⺰纟 ⺱罓 ⺲罒 ⺶羊 ⺹耂 ⺺肀 ⺻聿 ⺼肉 ⺽臼 ⺾艹 ⺿艹 ⻀艹 "
    "⻁虎 ⻂衤 ⻃覀 ⻄西 ⻅见 ⻆角 ⻈讠 ⻉贝 ⻊足 ⻋车 ⻌辶 ⻍辶 ⻎辶 ⻏阝 ⻐钅 ⻑長 ⻒镸 ⻓长 "
    "⻔门 ⻖阝 ⻗雨 ⻘青 ⻙韦 ⻚页 ⻛风 ⻜飞 ⻝食 ⻞飠 ⻟飠 ⻠饣 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 "
    "⻨麦 ⻩黄 ⻪黾 ⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜 ⻰龙 ⻱龜 ⻲亀 "
)
_BEFORE_NFKC = str.maketrans(
    {pair[0]: pair[1] for pair in _RADICALS.split()}
    | {"⼾": "戸", "⿊": "黒"}  # NFKC gives 戶 and 黑, which Japanese does not use
    | {"゛": "\u3099", "゜": "\u309a", "‐": "-", "‑": "-"}
    # NFKC would merge these with the adjacent word: "1Input", "JavaTM".
    | {chr(ord("①") + i): f"({i + 1})" for i in range(20)}
    | {"™": " "}
)
_COMBINING_MARKS = "\u0300-\u036f\u1160-\u11ff\u3099-\u309c\uff9e\uff9f"
# A character with its combining marks, or a single character that may need normalization.
_NONSTANDARD_CLUSTER = re.compile(
    f".[{_COMBINING_MARKS}]+|[^ -~ぁ-ゖァ-ー\u4e00-\u9fff{_SCRIPT_CHARACTERS}]", re.DOTALL
)
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]+")
# TeX's default fonts draw an accent and then its letter.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303"}
_ACCENTS |= {"`": "\u0300", "ˇ": "\u030c", "¸": "\u0327", "˝": "\u030b", "˚": "\u030a"}
_DETACHED_ACCENT = re.compile(
    "[¨´ˆ˜][aeiıounAEIOU]|ˇ[cenrszCRSZ]|¸[csCS]|(?<=[a-z])˝[ou]|(?<![0-9])˚[Aau](?=[a-z])"
)
_GRAVE_ACCENT = re.compile(r"(?<=[^\W\d_])`[aeıou]")
_UNIT_WITH_EXPONENT = re.compile("[㎟-㎦㎨㎯]")
_EXTRA_SPACES = re.compile(r"^ +| +$|(?<= ) +")
_LEADING_BULLETS = re.compile(rf"^(?:(?:{BULLET}) ?)+")
_LETTER_SPACED = re.compile(f"[{UNSPACED}](?: [{UNSPACED}])+")
_SPACE = re.compile(" ")

_KATAKANA = "ァ-ヺー"
_TO_KATAKANA = str.maketrans("力工口卜夕二八へべぺり一―—−·", "カエロトタニハヘベペリーーーー・")
# Only where the kanji forms no word: 入力データ and データ一覧 are already correct.
_KATAKANA_HOMOGLYPH = re.compile(
    rf"(?<=[{_KATAKANA}])[力工口卜夕二八べぺり一―—−·](?=[{_KATAKANA}])"
    rf"|(?<=[{_KATAKANA}]{{2}})一(?![\u4e00-\u9fffつ])"
    rf"|(?<![ぁ-ゖ\u4e00-\u9fff])[力工口卜夕二八へべぺ](?=[ーッャュョァィェォン])"
    rf"|(?<=[{UNSPACED}])·"
)
_OCR_WORD = re.compile(r"[^\W\d_]{3}|[A-Z]{2}|[ぁ-ヺー\u4e00-\u9fff]{2}")
_REPEATED_CHARACTER = re.compile(r"[Iil1|]+|(.)\1+")  # rules, hatching and dotted lines


def normalize_paragraph(paragraph: Paragraph) -> Paragraph:
    """Return `paragraph` as one line of NFKC text, without a leading bullet or extra spaces.

    Superscripts and subscripts are exempt from NFKC, which would turn 10⁶ into 106.
    """
    if "`" in paragraph.text:
        paragraph = _compose_grave_accents(paragraph)
    if not (paragraph.text.isascii() and paragraph.text.isprintable()):
        paragraph = replace_matches(paragraph, _INVISIBLE, "")
        paragraph = replace_matches(paragraph, _DETACHED_ACCENT, _combine_accent)
        paragraph = replace_matches(paragraph, _UNIT_WITH_EXPONENT, _expand_unit)
        paragraph = replace_matches(paragraph, _NONSTANDARD_CLUSTER, normalize_cluster)
    paragraph = replace_matches(paragraph, _EXTRA_SPACES, "")
    paragraph = replace_matches(paragraph, _LEADING_BULLETS, "")
    if (rewritten := _format_scripts(paragraph)) is not paragraph:
        paragraph = replace_matches(rewritten, _EXTRA_SPACES, "")
    if _LETTER_SPACED.fullmatch(paragraph.text):
        paragraph = replace_matches(paragraph, _SPACE, "")
    return paragraph


def _compose_grave_accents(paragraph: Paragraph) -> Paragraph:
    """Turn Amp`ere into Ampère, unless the paragraph uses backticks for code or quotation too."""
    matches = [
        match
        for match in _GRAVE_ACCENT.finditer(paragraph.text)
        if not paragraph.styles[match.start()] & Style.CODE
        and "`" not in paragraph.text[max(match.start() - 12, 0) : match.start()].split(" ")[-1]
    ]
    if len(matches) < paragraph.text.count("`"):
        return paragraph
    replacements = ((*match.span(), _combine_accent(match[0])) for match in matches)
    return replace_spans(paragraph, replacements)


def _expand_unit(sign: str) -> str:
    return unicodedata.normalize("NFKC", sign).replace("2", "²").replace("3", "³")


def _combine_accent(pair: str) -> str:
    return pair[1].replace("ı", "i") + _ACCENTS[pair[0]]


@functools.lru_cache(maxsize=4096)
def normalize_cluster(cluster: str) -> str:
    """Return the normal form of a character and its combining marks. Unprintables become spaces."""
    text = unicodedata.normalize("NFKC", cluster.translate(_BEFORE_NFKC)).translate(_BEFORE_NFKC)
    return "".join(c if c.isprintable() and c != "\ufffd" else " " for c in text)


def _format_scripts(paragraph: Paragraph) -> Paragraph:
    """Write superscripts and subscripts into the text, clear their flags, and drop footnote marks.

    Digits and signs become Unicode (10⁶, H₂O, Ca²⁺). Other text follows `^` or `_` (2^n, x_(i+1)).
    """
    text = paragraph.text
    flags = paragraph.styles & _SCRIPT_FLAGS
    if not flags.any() and (text.isascii() or not _UNICODE_RUN.search(text)):
        return paragraph
    markers = np.select([flags == 0, flags == Style.SUBSCRIPT], [".", "_"], "^")
    markers[[character == " " for character in text]] = " "
    # A paragraph that is entirely raised or lowered uses the effect only to reduce its size.
    if "." not in markers:
        markers[:] = "."
    for match in _UNICODE_RUN.finditer(text):
        if not paragraph.styles[match.start()] & Style.CODE:
            markers[match.start() : match.end()] = "^" if match["raised"] else "_"

    is_formula = bool(_FORMULA.search(text))
    replacements, before, offset = [], "", 0
    for match in _FLAGGED_RUN.finditer("".join(markers)):
        start, stop = match.span()
        before = (before + text[offset:start])[-_CONTEXT_LENGTH:]
        script = unicodedata.normalize("NFKC", text[start:stop])
        is_stacked = stop < len(text) and markers[stop] in "^_"
        after = "" if is_stacked else text[stop : stop + _CONTEXT_LENGTH]
        if match[0][0] == "^":
            formatted = _format_superscript(script, before, after, is_formula=is_formula)
        elif _INLINE.fullmatch(script) or not before:
            formatted = script
        else:
            formatted = _format_script(script, "_", after)
        replacements.append((start, stop, formatted))
        before, offset = before + formatted, stop
    unflagged = replace(paragraph, styles=paragraph.styles & ~_SCRIPT_FLAGS)
    return replace_spans(unflagged, replacements)


def _format_superscript(script: str, before: str, after: str, *, is_formula: bool) -> str:
    separator = " " if re.match(rf"[^\W{UNSPACED}]", after) else ""
    starts_word = not before[-1:].strip("([ ")
    if starts_word and script.isdecimal() and _ELEMENT.match(after):
        return _format_script(script, "^", after)  # an isotope, as in ¹⁴C
    if not before:
        return script + separator  # the label of a footnote
    if script in ("TM", "SM") or _is_citation(script, before, is_formula=is_formula):
        return separator
    if script == "o" and before[-1].isdecimal() and re.match(r"[CF]\b", after):
        return "°"
    is_ordinal = before[-1].isdecimal() and _ORDINAL.fullmatch(script)
    is_logo = script == "A" and before.endswith("L") and after.startswith("T")  # LaTeX's
    if is_ordinal or is_logo:
        return script
    if _INLINE.fullmatch(script):
        return f" {script}{separator}" if script[0].isalnum() else script
    return _format_script(script, "^", after)


def _is_citation(script: str, before: str, *, is_formula: bool) -> bool:
    """Return whether `script` is a footnote or citation mark, not an exponent, given `before`."""
    if _CERTAIN_CITATION.fullmatch(script):
        return True
    if not _CITATION.fullmatch(script) or not (prose := _PROSE_END.search(before)):
        return False
    if prose["word"] and _EXPONENT_BASE.fullmatch(prose["word"]):
        return False
    is_power = script in ("2", "3", "4") or script.isalpha()
    return not (is_power and (is_formula or _OPERAND_END.search(before)))


def _format_script(script: str, operator: str, after: str) -> str:
    if _NUMERIC.fullmatch(script):
        return script.translate(_TO_SUPERSCRIPT if operator == "^" else _TO_SUBSCRIPT)
    is_atomic = script.isalnum() and not re.match(rf"[^\W{UNSPACED}]", after)
    is_enclosed = re.fullmatch(r"\([^()]*\)", script)
    return operator + (script if is_atomic or is_enclosed else f"({script})")


def correct_katakana(text: str) -> str:
    """Replace the homoglyphs that OCR outputs for katakana, preserving the length of `text`."""
    return _KATAKANA_HOMOGLYPH.sub(lambda match: match[0].translate(_TO_KATAKANA), text)


def is_ocr_noise(text: str) -> bool:
    """Return whether `text` has no word or is mostly symbols, as OCR output for figures is."""
    words = [word for word in text.split() if not _REPEATED_CHARACTER.fullmatch(word)]
    characters = "".join(text.split())
    is_mostly_symbols = 2 * sum(map(str.isalnum, characters)) < len(characters)
    return is_mostly_symbols or not any(map(_OCR_WORD.search, words))
