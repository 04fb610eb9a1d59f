"""Candidate phrases in transcribed speech, which excludes filler and everyday words."""

import re
from collections.abc import Iterator
from itertools import groupby

from lector_widgets.topics.text.candidates import CandidateRule, Phrase
from lector_widgets.topics.text.tokenization import Line
from lector_widgets.topics.text.words import POS, Word

# Lemmas that are never part of a term, and so separate the phrases on either side.
_FILLER = re.compile(
    r"u+[hm]+|uh-huh|mm-hmm|h?m{2,}|hm|e+rm?|[aeo]+h+|o+ps|who+a|wow|yay|ye(ah|p|s)|yup|nope|huh|hey"
    r"|hi|hello|ok(ay)?|alright|blah|yada|cetera|et|stuff|guy|folk|please|thank|sorry|welcome"
    r"|(some|any|every|no)(thing|body|one)|thing(y|ie)?|gonna|wanna|gotta|kinda|sorta|lot|bunch"
    r"|little|many|much|several|few|other|same|whole|nice|cool|pretty|different|particular|able"
    r"|(go|com|look|talk|try|say|gett|happen|think|mak|tak|putt|see|figur)ing|got|said|talked"
    r"|[えエ]ー+[っッ]?[とト]?|ええと|あのー*|そのー+|うー+ん|まあ|なんか|ちょっと|みたい|皆(さん|様)?|みなさん"
    r"|感じ|一応|本当|結構|多分|大体|色々|いろいろ|先程|先ほど|さっき|今日|本日|今回|今度|大丈夫|やつ"
)
# Filler before "of": "sort of" and "a bit of", unlike "merge sort" and "parity bit".
_HEDGES = {"kind", "sort", "bit", "couple", "plenty", "rest"}
# Lemmas that are part of some terms, such as "running time" and 実行時, but are no term alone.
_EVERYDAY_WORDS = frozenset(
    """
    ask back beginning bit call case chapter come course day end example fact first get go good
    great hang idea kind know last lecture left let like look make mean minute moment need next
    notion one part people place point put question reason remember right say sec second see sense
    show side slide start take talk tell think time today try turn use video wait want way well work
    今 話 お 方 形 風 時 辺 中 所 次 前 後 上 下 先 人 一 つ 番 さん 的 意味 場合 部分 自分 普通
    最初 最後 説明 前回 次回 実際 大事 簡単 願い 授業 講義 動画 スライド 全部
    """.split()  # noqa: SIM905
)


def find_spoken_phrases(line: Line, find_candidates: CandidateRule) -> Iterator[Phrase]:
    """Yield the phrases of `find_candidates` that can be terms in a line of a transcript.

    The title has none, since it only repeats the first words of the body.
    """
    if line.offset == 0:
        return
    words = tuple(
        word._replace(pos=POS.OTHER) if _is_filler(line, word) else word for word in line.words
    )
    for phrase in find_candidates(line._replace(words=words)):
        phrase_words = words[phrase.first : phrase.stop]
        # An adjective alone may be a term as a slide's bullet, but not in a spoken sentence.
        has_head = phrase_words[-1].pos is not POS.ADJECTIVE
        groups = groupby(phrase_words, lambda word: word.pos is POS.LINK)  # 探索 | の | 場合
        parts = ({word.lemma for word in group} for is_link, group in groups if not is_link)
        if has_head and not any(lemmas <= _EVERYDAY_WORDS for lemmas in parts):
            yield phrase


def _is_filler(line: Line, word: Word) -> bool:
    if word.lemma in _HEDGES:
        return line.text.startswith(" of", word.end)
    is_acronym = line.text[word.start : word.end].isupper() and not line.text.isupper()  # ER, OH
    return not is_acronym and bool(_FILLER.fullmatch(word.lemma))
