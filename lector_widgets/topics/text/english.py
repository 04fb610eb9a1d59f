"""Tags English words with Brill's lexicon and rules on the adjacent tags."""

import functools
import re
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from lector_widgets.topics.text.words import JAPANESE_CHARACTER, JAPANESE_RANGES, POS, Word

_LETTER = rf"[^\W_{JAPANESE_RANGES}]"
_TOKEN = re.compile(
    r"(?P<address>(?:https?://|www\.)[!-~]+|[\w.+-]{1,64}(?a:@[\w-]+\.[\w.-]+))"
    r"|(?<![\w'‘])[A-Z][a-z]+s['’](?= \w)"  # Bayes' theorem
    rf"|(?:(?<![!-~])\.(?=[a-z]{{3}}))?{_LETTER}+(?:(?:[-_'’.]|(?<=\b[A-Z])/(?=[A-Z]\b)){_LETTER}+)*"
    r"(?:\+\+|#(?!\w))?"
)
_AUXILIARIES = re.compile(r"be(ing|en)?|am|is|are|was|were|ha(ve|s|d|ving)|do(es|ing|ne)?|did|let")
_CONNECTIVES = re.compile("according|based|called|following|given|including|regarding|us(ed|ing)")
_ROMAN_NUMERAL = re.compile("III?|IV|VI{1,3}")
_PRE_VERB_TAGS = {"MD", "PRP", "TO"}
_POST_VERB_TAGS = {"DT", "PRP", "PRP$"}
# (plural suffix, singular suffix)
_PLURALS = [("s", ""), ("ies", "y"), ("es", ""), ("ices", "ex"), ("ices", "ix"), ("ves", "f")]
_SUFFIX_TAGS = [
    (re.compile(r".{3,}ly"), "RB"),
    (re.compile(r".{3,}ing"), "VBG"),
    (re.compile(r".{3,}(ed|able|ible|al|ful|ive|less|ic|ous)"), "JJ"),
    (re.compile(r".{3,}(ify|i[sz]e)s?"), "VB"),
    (re.compile(r".{2,}[^isu]s"), "NNS"),
]


def tag_english(line: str) -> Iterator[Word]:
    """Yield the words of `line` that are not Japanese."""
    has_japanese = JAPANESE_CHARACTER.search(line)  # in Japanese text, foreign words are nouns
    tokens = list(_TOKEN.finditer(line))
    entries = [("SYM", "") if token["address"] else _look_up_word(token[0]) for token in tokens]
    for i, (token, (tag, lemma)) in enumerate(zip(tokens, entries, strict=True)):
        start, end = token.span()
        previous_tag = entries[i - 1][0] if i and line[tokens[i - 1].end() : start] == " " else ""
        has_space_after = i + 1 < len(tokens) and line[end : tokens[i + 1].start()] == " "
        next_tag = entries[i + 1][0] if has_space_after else ""
        if tag in ("CD", "LS") and JAPANESE_CHARACTER.match(line, end):
            pos = POS.PREFIX  # 2分木, C言語
        elif tag.startswith("NN") and token[0].endswith(("'s", "’s", "'", "’")):
            pos = POS.PREFIX  # Amdahl's law
        elif _ROMAN_NUMERAL.fullmatch(token[0]):
            pos = POS.PREFIX  # a Type II error
        elif tag in ("CC", "IN", "RB") and token[0].isupper() and not line.isupper():
            pos = POS.NOUN  # an AND gate
        else:
            pos = _resolve_pos(tag, lemma, previous_tag, next_tag)
        if pos is POS.AMBIGUOUS and has_japanese:
            pos = POS.NOUN
        yield Word(start, end, pos, lemma)


def _resolve_pos(tag: str, lemma: str, previous_tag: str, next_tag: str) -> POS:
    """Resolve a Penn tag in context, as for the noun or verb in "a return value", "we sort it"."""
    in_verb_context = previous_tag in _PRE_VERB_TAGS or next_tag in _POST_VERB_TAGS
    if tag.startswith("NN"):
        return POS.OTHER if in_verb_context and _can_be_verb(lemma) else POS.NOUN
    if tag == "VBG":
        return POS.OTHER if next_tag in _POST_VERB_TAGS or previous_tag == "AUX" else POS.GERUND
    if tag in ("VB", "VBP", "VBZ", "JJ") and not in_verb_context and _can_be_noun(lemma):
        return POS.NOUN
    if tag in ("VBN", "VBD") and (in_verb_context or previous_tag == "AUX"):
        return POS.OTHER
    if tag in ("JJ", "VBN", "VBD"):
        return POS.ADJECTIVE
    if tag in ("JJR", "JJS") or (tag in ("VB", "VBP", "VBZ") and not in_verb_context):
        return POS.AMBIGUOUS
    if lemma in ("of", "by"):
        return POS.LINK
    if tag == "IN" and previous_tag == "DT" and next_tag.startswith("NN"):
        return POS.PREFIX  # a while loop
    return POS.OTHER


@functools.lru_cache(maxsize=2**16)
def _look_up_word(word: str) -> tuple[str, str]:
    """Return a word's most frequent Penn tag, and its lowercase singular form."""
    lexicon = _load_lexicon()
    lower = word.lower().replace("’", "'").removesuffix("'s").removesuffix("'")
    if not any(map(str.isalpha, lower)):
        return "CD", lower
    if len(word) == 1 and lower not in ("a", "i"):
        return "LS", lower
    if _AUXILIARIES.fullmatch(lower):
        return "AUX", lower
    if (
        "'" in lower
        or _CONNECTIVES.fullmatch(lower)
        or re.fullmatch(r"(\w\.)+\w|etc|vs|(?=.*\d)(0x)?[\da-f]{5,}", lower)
    ):
        return "SYM", lower
    if re.fullmatch(r"[A-Z]{2,}s", word):
        return "NNS", lower[:-1]
    stem, hyphen, head = lower.rpartition("-")
    if hyphen and len(head) > 1:
        tag, head = _look_up_word(head)
        return tag if tag.startswith(("NN", "VBG")) else "JJ", f"{stem}-{head}"
    suffix_tags = (tag for pattern, tag in _SUFFIX_TAGS if pattern.fullmatch(lower))
    tag = lexicon.get(lower) or lexicon.get(word) or next(suffix_tags, "NN")
    return tag, _singularize_word(lower) if tag in ("NNS", "NNPS", "VBZ") else lower


def _singularize_word(word: str) -> str:
    forms = [word.removesuffix(old) + new for old, new in _PLURALS if word.endswith(old)]
    lexicon = _load_lexicon()
    valid_forms = (form for form in forms if lexicon.get(form, "").startswith(("NN", "VB", "JJ")))
    return next(valid_forms, word.removesuffix("s"))


@functools.lru_cache(maxsize=2**16)
def _can_be_noun(lemma: str) -> bool:
    plurals = (stem + suffix for stem in (lemma, lemma.title()) for suffix in ("s", "es"))
    return any(_load_lexicon().get(plural) in ("NNS", "NNPS") for plural in plurals)


@functools.lru_cache(maxsize=2**16)
def _can_be_verb(lemma: str) -> bool:
    stems = (lemma, lemma.removesuffix("e"), lemma + lemma[-1:])
    forms = (stem + suffix for stem in stems for suffix in ("ed", "ing"))
    return any(_load_lexicon().get(form, "").startswith("VB") for form in forms)


@functools.cache
def _load_lexicon() -> dict[str, str]:
    # Read as data: importing TextBlob would import NLTK, which takes two seconds.
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    rows = (line.split() for line in path.read_text(encoding="utf-8").splitlines())
    return {row[0]: row[1] for row in rows if len(row) > 1 and not row[0].startswith(";;;")}
