"""Detection of students' ids, logins, e-mail addresses and names in text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

_CJK = "々-〇ぁ-ゖァ-ヺー㐀-鿿가-힣\U00020000-\U0003ffff"
_TOKEN = re.compile(rf"\d+|[{_CJK}]|[^\W\d_{_CJK}]+")
_HAS_CJK = re.compile(f"[{_CJK}]").search
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]")
_DIACRITIC = re.compile("[\u0300-\u036f]")
_HEX_DIGEST = re.compile(r"\b(?=[0-9]*[a-f])[0-9a-f]{7,}\b")
_DECIMAL_POINT = re.compile(r"(?<=\b\d\.)")
FULL_NAME = re.compile(r"[^\d@\s]+\s[^\d@]+")
EMAIL = re.compile(r"(?<![\w.+-])([\w.+-]+)@[\w-]+(?:\.[\w-]+)+")

_MIN_NUMBER_DIGITS, _MIN_WORD_LENGTH, _MIN_CODE_LENGTH, _MIN_CJK_LENGTH = 6, 5, 4, 3
_MAX_PREFIX_LENGTH = 12
_DICTIONARY_FREQUENCY, _FUNCTION_WORD_FREQUENCY = 1e-7, 3e-4
_LANGUAGES = ("en", "de", "es", "fr")
# The words of placeholder accounts and of a gradebook's summary rows, which identify nobody.
_GENERIC_WORDS = re.compile(
    r"student|user|learner|test|demo|guest|admin|teacher|account|unknown|anonymous|class|course"
    r"|points|possible|average|mean|median|total|grand|max|maximum|min|minimum|score|overall"
    r"|standard|deviation|name|first|last|id|no"
    r"|(?:テスト|ゲスト|ユーザー?|管理者|受講[者生]|学生|教員|クラス|平均[点値]?|合計点?|中央値"
    r"|最[高低]点|標準偏差)+"
)


class Match(NamedTuple):
    """An occurrence of an identifier, with offsets into the text that `normalize_text` returns."""

    start: int
    end: int
    key: str


class IdentifierIndex:
    """Identifiers, matched as whole tokens in any case, width and accentuation.

    An identifier is distinctive if one occurrence identifies a student, as with `u7703` or a full
    name. Otherwise it is ambiguous, as with `12` or `Mark`, and its context must decide.
    Searching takes time linear in the text, whatever the number of identifiers.

    Attributes:
        ids: The keys of the ids, logins and e-mail addresses.
        name_count: The number of distinct names.
    """

    def __init__(self, ids: Iterable[str] = (), names: Iterable[str] = ()) -> None:
        self.ids: set[str] = set()
        self._keys: set[str] = set()
        self._prefixes: set[str] = set()
        self._complete_identifiers: set[str] = set()
        distinct_ids = set(ids)
        for student_id in distinct_ids:
            self._add_id(normalize_text(student_id))
        # An export without ids identifies its students by their names.
        distinct_names = {*names, *filter(FULL_NAME.fullmatch, distinct_ids)}
        self.name_count = len(distinct_names)
        for name in distinct_names:
            self._add_name(normalize_text(name))

    def __bool__(self) -> bool:
        return bool(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def is_distinctive(self, key: str) -> bool:
        """Return whether one occurrence of the identifier `key` identifies a student."""
        return key in self._complete_identifiers and _is_distinctive(key)

    def find_all(self, text: str) -> Iterator[Match]:
        """Yield every identifier in normalized `text`, by position. Matches may overlap."""
        tokens = _tokenize(text)
        for index, (start, end, word, _) in enumerate(tokens):
            yield from self._extend_match(tokens, index, start, word)
            next_token = tokens[index + 1] if index + 1 < len(tokens) else None
            if next_token and not next_token.gap and _is_serial_number(next_token.word):
                # An id may follow a word with no separator, as in "essayu7705".
                for length in range(1, min(len(word), _MAX_PREFIX_LENGTH)):
                    yield from self._extend_match(tokens, index, end - length, word[-length:])

    def find_distinctive(self, text: str) -> list[Match]:
        """Return the distinctive identifiers in normalized `text`."""
        matches = [match for match in self.find_all(text) if self.is_distinctive(match.key)]
        if not matches:
            return []
        digest_spans = {
            offset: digest.span()
            for digest in _HEX_DIGEST.finditer(text)
            for offset in range(*digest.span())
        }

        def is_coincidence(match: Match) -> bool:
            """Return whether `match` is in a decimal or a hash digest, where it can be random."""
            start, end = digest_spans.get(match.start, (match.start, match.end))
            is_fraction = match.key.isdecimal() and _DECIMAL_POINT.match(text, match.start)
            in_digest = (start, end) != match[:2] and len(match.key) < _MIN_NUMBER_DIGITS
            return in_digest or bool(is_fraction)

        return [match for match in matches if not is_coincidence(match)]

    def _extend_match(
        self, tokens: "list[_Token]", index: int, start: int, key: str
    ) -> Iterator[Match]:
        while key in self._prefixes:
            if key in self._keys:
                yield Match(start, tokens[index].end, key)
            if (index := index + 1) == len(tokens):
                break
            key += tokens[index].gap + tokens[index].word

    def _add_id(self, student_id: str) -> None:
        if key := self._add_key(student_id):
            self.ids.add(key)
            self._add_key(key.replace(" ", ""))
        for login in EMAIL.findall(student_id):
            self._add_key(login)
        for number in re.findall(rf"\d{{{_MIN_NUMBER_DIGITS},}}", student_id):
            self._add_key(number)  # lists often omit the prefix of "s1234567"

    def _add_name(self, name: str) -> None:
        words = re.findall(r"[^\s,、・]+", name)
        for word in words:
            self._add_key(word, is_name_part=True)
        if len(words) == 1 and not _HAS_CJK(name) and compute_key(name).isalpha():
            return
        full_words = [word for word in words if len(word.rstrip(".")) > 1 or _HAS_CJK(word)]
        orders = [words[index:] + words[:index] for index in range(min(len(words), 6))]
        if len(full_words) > 1:
            # Middle names are often omitted, from "John A. Smith" and from "Smith, John Andrew".
            pairs = [[full_words[0], full_words[-1]], *([full_words[:2]] if "," in name else [])]
            orders += [*pairs, *(pair[::-1] for pair in pairs)]
        for order in orders:
            self._add_key(self._add_key(" ".join(order)).replace(" ", ""))

    def _add_key(self, text: str, *, is_name_part: bool = False) -> str:
        key = ""
        for token in _tokenize(text):
            key += token.gap + token.word
            self._prefixes.add(key)
        if key and not (is_name_part and not key.replace(" ", "").isalpha()):
            self._keys.add(key)
            if not is_name_part:
                self._complete_identifiers.add(key)
        return key


def normalize_text(text: str) -> str:
    """Return `text` in NFKC, without zero-width characters."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


def compute_key(text: str) -> str:
    """Return the form in which `IdentifierIndex` compares `text`."""
    return "".join(token.gap + token.word for token in _tokenize(normalize_text(text)))


def is_common_number(key: str) -> bool:
    """Return whether `key` is a number or label common in slides: 12, 2024, 1000 or x1."""
    digits = re.sub(r"\D", "", key)
    if not digits or len(digits) > _MIN_NUMBER_DIGITS * 3:
        return False
    return int(digits) <= 100 or 1900 <= int(digits) <= 2100 or len(digits.strip("0")) == 1


class _Token(NamedTuple):
    start: int
    end: int
    word: str
    gap: str  # " " if a separator precedes it, except between CJK characters


def _tokenize(text: str) -> list[_Token]:
    tokens: list[_Token] = []
    for match in _TOKEN.finditer(text):
        word = _fold_word(match[0])
        is_adjacent = not tokens or tokens[-1].end == match.start()
        is_adjacent = is_adjacent or bool(_HAS_CJK(word) and _HAS_CJK(tokens[-1].word))
        tokens.append(_Token(*match.span(), word, "" if is_adjacent else " "))
    return tokens


@lru_cache(maxsize=2**14)
def _fold_word(word: str) -> str:
    unaccented = _DIACRITIC.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", unaccented)


def _is_serial_number(word: str) -> bool:
    return word.isdecimal() and len(word) >= _MIN_CODE_LENGTH and not is_common_number(word)


@lru_cache(maxsize=2**16)
def _is_distinctive(key: str) -> bool:
    compact, words = key.replace(" ", ""), re.findall(r"[^\W\d]+", key)
    digits = re.sub(r"\D", "", key)
    if not words:
        is_round = len(set(digits.rstrip("0"))) <= 1  # as 100000 or 999999
        return len(digits) >= _MIN_NUMBER_DIGITS and not is_round
    if all(map(_GENERIC_WORDS.fullmatch, words)):
        return len(digits) > 2 and compact == key
    if digits:
        return len(compact) >= _MIN_CODE_LENGTH and not _is_dictionary_word(key)
    if _HAS_CJK(key):
        return len(compact) >= _MIN_CJK_LENGTH
    if len(compact) < _MIN_WORD_LENGTH:
        return False
    if len(words) == 1:
        return not _is_dictionary_word(key)
    # "So Young" and "An Do" also occur in sentences.
    english = _load_frequencies("en")
    return any(english.get(word, 0) < _FUNCTION_WORD_FREQUENCY for word in words)


def _is_dictionary_word(word: str) -> bool:
    if not word.isalpha() and not word[:-1].isalpha():  # "ipv4" is listed, and "u7703" cannot be
        return False
    return any(
        _load_frequencies(language).get(word, 0) >= _DICTIONARY_FREQUENCY for language in _LANGUAGES
    )


@cache
def _load_frequencies(language: str) -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict(language, "large" if language == "en" else "small")
