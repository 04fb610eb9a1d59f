"""Translating the month and weekday names of other languages, from Unicode CLDR data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import NamedTuple

import polars as pl

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

# Chinese, Japanese and Korean number their months, so they need no vocabulary.
_LOCALES = (
    "af ar ar_SY bg bn ca cs cy da de de_AT el en es es_MX es_PE et eu fi fil fr fr_CA ga gl he hi "
    "hr hu id is it kk lt lv mk mn ms nb nl pl pt ro ru sk sl sq sr sr_Latn sv sw ta th tr uk ur"
)
_WORD = re.compile(r"[^\d\s,،()/:.+-]+(?:\.[^\d\s,،()/:.+-]+)*")
_NUMERIC_DATE = re.compile(r"0[-/.] ?0[-/.] ?0.+0")
# Words around a time that CLDR's standard patterns omit.
_CONNECTORS = (
    "a à às alle at de den der er h hod hs kl klo la las les o om ore saat u uhr um uur v в о"
)
_PRESERVED = frozenset(["am", "pm", "z", "utc", "gmt"])
_MIN_ABBREVIATION = 3
_MAX_TEMPLATE_LENGTH = 100
_BUDDHIST_ERA_OFFSET = 543


class AmbiguousMonthError(ValueError):
    """A name that is a different month in two languages. The argument is the index of its text."""


class _Vocabulary(NamedTuple):
    months: dict[str, int]
    day_periods: dict[str, str]  # to "am" or "pm"
    ignored: frozenset[str]  # weekdays, eras and the literals of date patterns
    day_has_dot: bool


def translate_date_names(texts: pl.Series) -> pl.Series:
    """Rewrite normalized, lower-case dates with English month names and no other words.

    A text that no language explains becomes null.

    Raises:
        AmbiguousMonthError: With the index of a text whose month depends on the language.
    """
    table = texts.to_frame("text").with_row_index("index")
    table = table.with_columns(template=pl.col("text").str.replace_all("[0-9]+", "0"))
    candidates = {
        template: translations
        for template in table["template"].unique(maintain_order=True)
        if template.count("0") >= 3
        and len(template) <= _MAX_TEMPLATE_LENGTH
        and (translations := _list_translations(template))
    }
    support = Counter(locale for translations in candidates.values() for locale in translations)
    result = pl.Series(texts.name, [None] * len(texts), pl.String)
    groups = table.filter(pl.col("template").is_in(list(candidates)))
    for (template,), rows in groups.partition_by("template", as_dict=True).items():
        translations = candidates[template]
        locales = _select_locales(template, translations, support)
        if len({translations[locale] for locale in locales}) > 1:
            raise AmbiguousMonthError(rows["index"][0])
        numbers = pl.col("text").str.extract_all("[0-9]+")
        values = [numbers.list.get(index) for index in range(template.count("0"))]
        if locales == ["th"]:
            values = [_convert_buddhist_year(value) for value in values]
        translated = pl.format(translations[locales[0]].replace("0", "{}"), *values)
        result.scatter(rows["index"], rows.select(translated).to_series())
    return result


def _select_locales(template: str, locales: Iterable[str], support: Counter[str]) -> list[str]:
    """Prefer the locales that explain most other dates, then those that punctuate the day alike."""
    has_dot = bool(re.match(r"\D*0\.", template))
    scores = {
        locale: (support[locale], _load_vocabularies()[locale].day_has_dot == has_dot)
        for locale in locales
    }
    return [locale for locale, score in scores.items() if score == max(scores.values())]


def _list_translations(template: str) -> dict[str, str]:
    """Return the English form of `template` in each locale that has all its words."""
    words = [word for word in _WORD.findall(template) if word not in _PRESERVED]
    if not words:
        return {}
    translations = {
        locale: _translate_template(template, vocabulary)
        for locale, vocabulary in _load_vocabularies().items()
        if all(word in vocabulary.ignored or word in vocabulary.months for word in words)
    }
    return {locale: text for locale, text in translations.items() if text}


def _translate_template(template: str, vocabulary: _Vocabulary) -> str | None:
    words = list(_WORD.finditer(template))
    months = [word for word in words if word[0] in vocabulary.months]
    # "mar" is both Tuesday and March in Spanish and Italian, and the weekday comes first.
    unambiguous_months = [word for word in months if word[0] not in vocabulary.ignored]
    has_numeric_date = bool(_NUMERIC_DATE.search(template))
    if len(unambiguous_months) + has_numeric_date > 1 or not (months or has_numeric_date):
        return None
    month = None if has_numeric_date else (unambiguous_months or months)[-1]

    def translate_word(word: re.Match[str]) -> str:
        if month and word.start() == month.start():
            return f" {MONTHS[vocabulary.months[word[0]] - 1]} "
        return word[0] if word[0] in _PRESERVED else " "

    # "segunda-feira" leaves its hyphen behind.
    text = _WORD.sub(translate_word, template).replace("،", ",").strip(" ,.-()")
    periods = {vocabulary.day_periods.get(word[0]) for word in words if word[0] not in _PRESERVED}
    return " ".join([*re.sub(r"\(\W*\)", " ", text).split(), *filter(None, periods)])


def _convert_buddhist_year(number: pl.Expr) -> pl.Expr:
    year = number.cast(pl.Int32, strict=False)
    is_buddhist = (number.str.len_bytes() == 4) & (year > 2400)
    gregorian_year = (year - _BUDDHIST_ERA_OFFSET).cast(pl.String)
    return pl.when(is_buddhist).then(gregorian_year).otherwise(number)


@cache
def _load_vocabularies() -> dict[str, _Vocabulary]:
    return {locale: _load_vocabulary(locale) for locale in _LOCALES.split()}


def _load_vocabulary(identifier: str) -> _Vocabulary:
    # Imported here so that logs with numeric or English dates do not load Babel.
    from babel import Locale

    locale = Locale.parse(identifier)
    forms = list(product(("format", "stand-alone"), ("wide", "abbreviated")))
    prefixes: dict[str, set[int]] = {}
    months = {}
    for context, width in forms:
        for number, name in locale.months[context][width].items():
            # "de maig" and "d’abril" are Catalan; a name of two other words is not supported.
            words = [word for word in _split_words(name) if word != "de"]
            if len(words) == 1:
                months[words[0]] = number
                for length in range(_MIN_ABBREVIATION, len(words[0])):
                    prefixes.setdefault(words[0][:length], set()).add(number)
    weekdays = [name for context, width in forms for name in locale.days[context][width].values()]
    weekdays += locale.days["format"]["short"].values()
    patterns = [
        *(str(pattern.pattern) for pattern in locale.date_formats.values()),
        *(str(pattern.pattern) for pattern in locale.time_formats.values()),
        *map(str, locale.datetime_formats.values()),
    ]
    literals = [re.sub(r"'([^']*)'|[A-Za-z{}]", r" \1 ", pattern) for pattern in patterns]
    eras = [*locale.eras["abbreviated"].values(), *(["พ.ศ."] if identifier == "th" else [])]
    periods = locale.day_periods["format"]["abbreviated"]
    day_periods = {
        words[0]: period
        for period in ("am", "pm")
        if len(words := _split_words(periods[period])) == 1
    }
    ignored = {*_split_words(" ".join([*weekdays, *literals, *eras, _CONNECTORS])), *day_periods}
    abbreviations = {
        prefix: min(numbers)
        for prefix, numbers in prefixes.items()
        if len(numbers) == 1 and prefix not in ignored
    }
    day_has_dot = "d." in locale.date_formats["long"].pattern
    return _Vocabulary(abbreviations | months, day_periods, frozenset(ignored), day_has_dot)


def _split_words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())
