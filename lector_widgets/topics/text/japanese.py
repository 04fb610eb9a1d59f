"""Tags Japanese words with MeCab and UniDic."""

import functools
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lector_widgets.topics.text.words import JAPANESE_CHARACTER, JAPANESE_RANGES, POS, Word

_OTHER_SCRIPT = re.compile(rf"[^{JAPANESE_RANGES}、。「」]")
_HIRAGANA = re.compile("[ぁ-ゖー]+")
_KATAKANA = re.compile("[ァ-ヺー]{3,}")
_POS_BY_UNIDIC_TAG = {"接頭辞": POS.PREFIX, "形状詞": POS.ADJECTIVE}
_TAGGER_LOCK = threading.Lock()


def tag_japanese(line: str) -> Iterator[Word]:
    """Yield the Japanese words of `line`."""
    if not JAPANESE_CHARACTER.search(line):
        return
    # The English tagger handles other scripts. A placeholder of the same length keeps MeCab from
    # merging them into its tokens, and from dropping spaces, which would shift every offset.
    masked = _OTHER_SCRIPT.sub(lambda match: "x" if match[0].isalnum() else ",", line)
    # A node points into the tagger's lattice, which the next call overwrites.
    with _TAGGER_LOCK:
        tokens = [(node.surface, node.feature_raw) for node in _load_tagger()(masked)]
    end = 0
    for surface, features in tokens:
        start = masked.index(surface, end)
        end = start + len(surface)
        if JAPANESE_CHARACTER.match(surface):
            pos = _resolve_pos(surface, *features.split(",", 3)[:3])
            if pos is POS.SUFFIX and not line[start - 1 : start].isalnum():
                pos = POS.PREFIX  # a suffix needs a preceding word
            yield Word(start, end, pos, surface)


def _resolve_pos(surface: str, pos1: str, pos2: str, pos3: str) -> POS:
    if surface == "の":
        return POS.LINK
    if _HIRAGANA.fullmatch(surface) and (len(surface) < 3 or pos1 != "名詞"):
        return POS.OTHER  # particles, and formal nouns such as こと
    if _KATAKANA.fullmatch(surface):
        return POS.NOUN  # UniDic tags many loanwords as names or adjectives
    if pos1 == "接尾辞":
        return POS.SUFFIX
    if pos1 != "名詞":
        return _POS_BY_UNIDIC_TAG.get(pos1, POS.OTHER)
    if pos2 == "数詞":
        return POS.PREFIX
    return POS.NAME if pos3 in ("人名", "地名") else POS.NOUN


@functools.cache
def _load_tagger() -> Any:
    import fugashi
    import unidic_lite

    # An explicit path, since fugashi prefers the full UniDic package even if it has no data.
    directory = Path(unidic_lite.DICDIR).as_posix()
    return fugashi.GenericTagger(f'-r "{directory}/mecabrc" -d "{directory}"')
