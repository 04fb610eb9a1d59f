"""Reader for WebVTT and SRT transcripts, which are split into timed pages at sentence ends."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import webvtt

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.slides import limits
from lector_widgets.slides.formats import read_text_file
from lector_widgets.slides.model import WIDESCREEN_ASPECT_RATIO, Page
from lector_widgets.slides.text_editing import (
    UNSPACED,
    create_plain_paragraph,
    get_line_separator,
)

PAGE_SECONDS = 60  # about one slide's worth of speech

# The cost of a page boundary, in seconds of deviation from the ideal time.
_MID_SENTENCE_COST = 30
_PAUSE_REWARD = 5  # for each second of silence, up to _MAX_REWARDED_PAUSE
_MAX_REWARDED_PAUSE = 4
_MAX_ROLLING_GAP = 0.1  # seconds between two cues of one rolling caption
_MIN_ROLLING_FRACTION = 0.3  # of cues that repeat a line; in YouTube's, nearly all do
_MAX_TITLE_WIDTH = 56  # in Latin characters
_MAX_LINE_LENGTH = 240  # at which speech without punctuation starts a new line

_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St|vs))(?<!\b(?:Mrs|e\.g|i\.e|Fig))(?<!\bProf)"
    r"[.!?][\"'”’)]?(?= [^a-z]|$)|[。！？][」』）]?|．(?!\d)|(?:です|ます|ました|でした|ません)ね?$"
)
_SOUND = r"music|applause|laugh\w*|silence|noise|inaudible|unintelligible|cough\w*|crosstalk"
_SOUND += r"|blank_audio|no audio|sound|pause|音楽|拍手|笑い?|咳|無音|BGM"
# A bracketed word after a name is code, as in data[sound].
_NON_SPEECH = re.compile(
    rf"(?<![A-Za-z0-9])[\[(（［【] ?(?:[a-z]+ ){{0,2}}(?:{_SOUND})(?: playing)? ?[\])）］】]"
    r"|\[\s__\s\]|[♪♫]+|\{\\[^{}]{1,80}\}|^\s*(?:>>(?!>)|- (?=[a-z]{2}|I ))",
    re.IGNORECASE,
)
_SPEAKER_LABEL = re.compile(r"^[^:：\n]{1,60}(?:: |：)")  # Zoom starts every cue with one
_DISCOURSE_MARKERS = re.compile(
    r"^(?:(?:and|so|but|now|then|well|okay|ok|all right|alright|um+|uh+|oh|yeah|you know)\b[,.?!]? "
    r"|(?:えー+っ?と?|ええと|あのー+|(?:あの|はい|で|では|じゃあ|まあ)[、。 ])[、。 ]?)+",
    re.IGNORECASE,
)
_RUBY_TEXT = re.compile(r"<rt\b[^<>]*>[^<>]*")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")


class _Speech(NamedTuple):
    """A cue, or the part of one that lies in one sentence. Times are in seconds."""

    start: float
    end: float
    text: str


def read_pages(path: Path, encoding: str | None = None) -> list[Page]:
    """Return pages of about `PAGE_SECONDS`, each of which ends where the next starts."""
    captions = _parse_captions(path, encoding)
    parts = [part for cue in _extract_speech(captions.captions) for part in _split_sentences(cue)]
    if not parts:
        raise InputError(f"{path.name} has no cues with speech. Export the captions again.")
    parts.sort(key=lambda part: part.start)
    indices = _find_page_starts(parts)
    limits.validate_page_count(path.name, len(indices))
    times = [*(parts[index].start for index in indices), max(part.end for part in parts)]
    bounds = zip(pairwise([*indices, len(parts)]), pairwise(times), strict=True)
    pages = [_create_page(parts[first:stop], *interval) for (first, stop), interval in bounds]
    if issues := captions.parse_issues:
        problem = (
            f"left out {format_count(len(issues), 'block')} with no valid cue times, first in "
            f"line {issues[0].line}. Write times as 00:01:02.500 --> 00:01:05.000."
        )
        pages[0] = replace(pages[0], problems=(problem,))
    return pages


def is_deck(path: Path, encoding: str | None = None) -> bool:
    """Return True: these suffixes hold only captions, so an invalid file is reported."""
    return True


def format_position(seconds: float) -> str:
    """Format a position in a recording as a player does: 1:05, or 1:02:05."""
    minutes, remainder = divmod(int(seconds), 60)
    if minutes < 60:
        return f"{minutes}:{remainder:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{remainder:02}"


def _parse_captions(path: Path, encoding: str | None) -> webvtt.WebVTT:
    text = read_text_file(path, encoding).lstrip()
    limits.validate_source_length(path.name, len(text))
    # Downloads often have the other format's suffix.
    caption_format = "vtt" if text.startswith("WEBVTT") else "srt"
    try:
        return webvtt.from_string(_RUBY_TEXT.sub("", text), format=caption_format)
    except webvtt.WebVTTError as error:
        raise InputError(
            f"{path.name} is neither WebVTT, which starts with WEBVTT, nor SRT, which starts with "
            f"a cue's number and times ({str(error)[:80]}). Export the captions again."
        ) from error


def _extract_speech(captions: Sequence[webvtt.Caption]) -> list[_Speech]:
    """Return each cue's plain text, without sounds, speakers' names or rolling repetitions."""
    cues = []
    for caption in sorted(captions, key=lambda caption: caption.start_in_milliseconds):
        lines = (" ".join(_NON_SPEECH.sub("", line).split()) for line in caption.text.split("\n"))
        start = caption.start_in_milliseconds / 1000
        cues.append(_Speech(start, start + caption.duration, "\n".join(filter(None, lines))))
    # A few repeated cues or labels are speech, as in "Step one: ...".
    if sum(bool(_SPEAKER_LABEL.match(cue.text)) for cue in cues) > len(cues) / 2:
        cues = [cue._replace(text=_SPEAKER_LABEL.sub("", cue.text, count=1)) for cue in cues]
    repeat_counts = [0, *(_count_repeated_lines(*pair) for pair in pairwise(cues))]
    is_rolling = sum(map(bool, repeat_counts)) >= _MIN_ROLLING_FRACTION * len(cues)
    return [
        cue._replace(text=text)
        for cue, count in zip(cues, repeat_counts, strict=False)
        if (text := _join_texts(cue.text.split("\n")[count if is_rolling else 0 :]))
    ]


def _count_repeated_lines(previous: _Speech, cue: _Speech) -> int:
    """Return how many of the first lines of `cue`, up to 4, are the last lines of `previous`."""
    if not cue.text or cue.start - previous.end > _MAX_ROLLING_GAP:
        return 0
    previous_lines, lines = previous.text.split("\n"), cue.text.split("\n")
    return next((count for count in (4, 3, 2, 1) if lines[:count] == previous_lines[-count:]), 0)


def _split_sentences(cue: _Speech) -> Iterator[_Speech]:
    """Split `cue` after each sentence, dividing its time in proportion to the text."""
    length = len(cue.text)
    offsets = sorted({0, length, *(match.end() for match in _SENTENCE_END.finditer(cue.text))})
    for first, stop in pairwise(offsets):
        start, end = (
            round(cue.start + (cue.end - cue.start) * i / length, 3) for i in (first, stop)
        )
        yield _Speech(start, end, cue.text[first:stop].strip())


def _ends_sentence(part: _Speech) -> bool:
    return any(match.end() == len(part.text) for match in _SENTENCE_END.finditer(part.text))


def _find_page_starts(parts: Sequence[_Speech]) -> list[int]:
    """Return the index of each page's first part, preferring sentence ends and pauses."""
    indices, end = [0], max(part.end for part in parts)
    while True:
        start = parts[indices[-1]].start
        costs: dict[int, float] = {}
        for index in range(indices[-1] + 1, len(parts)):
            previous, duration = parts[index - 1], parts[index].start - start
            if costs and duration > 1.5 * PAGE_SECONDS:
                break
            if min(duration, end - parts[index].start) >= PAGE_SECONDS / 2:
                pause = min(max(parts[index].start - previous.end, 0), _MAX_REWARDED_PAUSE)
                costs[index] = abs(duration - PAGE_SECONDS) - _PAUSE_REWARD * pause
                costs[index] += _MID_SENTENCE_COST * (not _ends_sentence(previous))
        if not costs or end - start <= 1.5 * PAGE_SECONDS:
            return indices
        indices.append(min(costs, key=costs.__getitem__))


def _create_page(parts: Sequence[_Speech], start: float, end: float) -> Page:
    """Return a page with a line for each sentence, titled with its time and first words."""
    lines = [""]
    for part in parts:
        lines[-1] = _join_texts([lines[-1], part.text])
        if _ends_sentence(part) or len(lines[-1]) > _MAX_LINE_LENGTH:
            lines.append("")
    opening = _DISCOURSE_MARKERS.sub("", _join_texts(lines)) or lines[0]
    title = f"{format_position(start)} {_truncate_text(opening)}"
    paragraphs = [create_plain_paragraph(title, "title")]
    paragraphs += [create_plain_paragraph(line) for line in lines if line]
    return Page(paragraphs, WIDESCREEN_ASPECT_RATIO, start=start, end=end)


def _truncate_text(text: str) -> str:
    """Return the start of `text` that fits in a title, without splitting a Latin word."""
    width = _MAX_TITLE_WIDTH // 2 if _UNSPACED_CHARACTER.search(text[:20]) else _MAX_TITLE_WIDTH
    if len(text) <= width:
        return text
    prefix = re.sub(r" [!-~]*$", "", text[: width + 1])[:width]
    return prefix.rstrip(" ,.、。") + "…"


def _join_texts(texts: Sequence[str]) -> str:
    """Join `texts` with spaces, except between Japanese characters."""
    present = [text for text in texts if text]
    separated = (get_line_separator(before, after) + after for before, after in pairwise(present))
    return "".join([*present[:1], *separated])
