"""The supervised methods `lector` and `structure`: two logistic regressions on topic features.

Features are grouped by the score part to which they contribute, and oriented so that higher is
better. Their weights can then be constrained to be non-negative, so that each part keeps the
meaning of its name. The feature names are the keys of weights.json.
"""

import functools
import json
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.embeddings import compute_deck_vectors, normalize_vectors
from lector_widgets.topics.methods.base import FactoredMatrix, Method, Scores, get_index_levels
from lector_widgets.topics.text.candidates import ACRONYM, find_nested_phrases
from lector_widgets.topics.text.mentions import Cue
from lector_widgets.topics.text.words import JAPANESE_RANGES

_Columns = dict[str, Any]

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
MAX_ABSENT_FRACTION = 0.1  # of a topic's top score, on a slide that does not mention it
_MIN_LIFT = 0.05

# Words about the organization of a course, which are independent of its subject.
_ADMINISTRATIVE_WORDS = """
    acknowledgement agenda announcement answer chapter conclusion exam example exercise homework
    introduction lecture note outline overview question quiz recap review slide solution summary
    syllabus today 今回 今日 例 例題 出典 参考 復習
    文献 本日 概要 演習 目次 第 練習 課題 講義 まとめ
""".split()  # noqa: SIM905
_MIN_KNOWN_ZIPF, _MIN_COMMON_ZIPF = 2, 4.5
_ATTENTION_SMOOTHING = 0.02  # gives the only word of a slide a relative attention of 1


def _compute_mention_features(corpus: Corpus) -> pd.DataFrame:
    """Return additive features, one row per mention. With no encoder, attention is uniform."""
    mentions, words, pages = corpus.mentions, corpus.words, corpus.pages
    cues = mentions["cues"].to_numpy()
    has_cue = {cue: (cues & cue.value) > 0 for cue in Cue}
    length = (mentions["stop"] - mentions["first"]).to_numpy()
    is_whole = ~(has_cue[Cue.CUT_LEFT] | has_cue[Cue.CUT_RIGHT])
    in_title, in_code = has_cue[Cue.TITLE], has_cue[Cue.CODE]
    on_cover = (~pages["deck"].duplicated() & pages["deck"].duplicated(keep="last")).to_numpy()
    on_cover = on_cover & [slide.start is None for slide in corpus.slides]  # transcripts have none

    smoothed = words.get("attention", pd.Series(1.0, words.index)) + _ATTENTION_SMOOTHING
    attention = smoothed / smoothed.groupby(words["slide"]).transform("mean")
    deck, counted = (pages[name].to_numpy()[words["slide"]] for name in ("deck", "counted"))
    accumulated = (attention * counted).groupby([deck, words["lemma"]]).transform("sum")
    deck_counts = pd.Series(deck).groupby(words["lemma"]).transform("nunique")
    deck_total = pages["deck"].nunique()
    zipf = words["commonness"].to_numpy()
    first_zipf, last_zipf = zipf[mentions["first"]], zipf[mentions["stop"] - 1]
    is_administrative = np.isin(corpus.lemmas, _ADMINISTRATIVE_WORDS)[words["lemma"]]

    marking_cues = [Cue.EMPHASIS, Cue.QUOTED, Cue.DEFINED, Cue.LABEL, Cue.GLOSSED]
    features = {
        "count": np.ones(len(mentions)),
        "length": length,
        "attention": corpus.sum_over_mentions(attention) / length,
        "word_attention": corpus.sum_over_mentions(np.log1p(accumulated)) / length,
        "word_deck_fraction": corpus.sum_over_mentions(deck_counts - 1) / length / deck_total,
        "first_zipf": first_zipf,
        "min_zipf": np.minimum(first_zipf, last_zipf),
        "max_zipf": np.maximum(first_zipf, last_zipf),
        "administrative": corpus.sum_over_mentions(is_administrative) > 0,
        "whole": is_whole,
        "title": in_title,
        "whole_in_title": in_title & is_whole,
        "whole_title": in_title & has_cue[Cue.WHOLE_LINE],
        "whole_line": ~in_title & has_cue[Cue.WHOLE_LINE],
        "explained": has_cue[Cue.PROSE] & is_whole & ~in_code,
        "credit": (on_cover[mentions["slide"]] & ~in_title) | has_cue[Cue.CREDIT],
        "marked": ~in_title & np.any([has_cue[cue] for cue in marking_cues], axis=0),
        "emphasis": ~in_title & has_cue[Cue.EMPHASIS],
        "defined": has_cue[Cue.DEFINED] | has_cue[Cue.LABEL],
        "glossed": has_cue[Cue.GLOSSED] | has_cue[Cue.QUOTED],
        "prose": has_cue[Cue.PROSE],
        "code": in_code,
        "name": has_cue[Cue.NAME],
        "weak_link": has_cue[Cue.AMBIGUOUS] | has_cue[Cue.LINKED],
    }
    return pd.DataFrame(features, copy=False)


class TopicFeatures:
    """The features of a corpus, in tables whose columns are (part, feature)."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._mention_features = _compute_mention_features(corpus)
        self.has_encoding = "attention" in corpus.words
        self._attention_part = "importance" if self.has_encoding else "frequency"

    @cached_property
    def cosines(self) -> FactoredMatrix:
        """The cosines of slides and topics, after centering each on its course-wide mean."""
        slides, topics = self._get_unit_vectors()
        topics -= topics.mean(0)
        has_words = np.asarray(slides.any(axis=1))
        centered = normalize_vectors(slides - slides[has_words].mean(0)) * has_words[:, None]
        return FactoredMatrix(centered, normalize_vectors(topics))

    @cached_property
    def slide_features(self) -> pd.DataFrame:
        """The slide-level features, indexed by (slide, topic)."""
        mentions = self._corpus.mentions
        columns = ["count", "attention", "title", "whole_in_title", "marked", "code", "whole"]
        sums = self._mention_features[columns].groupby([mentions["slide"], mentions["topic"]]).sum()
        parts: dict[str, _Columns] = {}
        parts[self._attention_part] = {"attention": np.log(sums["attention"])}
        if self.has_encoding:
            cosines = self.cosines.get_cells(*get_index_levels(sums.index))
            parts["similarity"] = {"to the slide": cosines}
        parts["structure"] = {
            "in the title": sums["title"] > 0,
            "whole in the title": sums["whole_in_title"] > 0,
            "marked": sums["marked"] > 0,
            "outside code": -sums["code"] / sums["count"],
        }
        parts["specificity"] = {"whole": sums["whole"] > 0}
        return _build_feature_table(parts, sums.index)

    @cached_property
    def deck_features(self) -> pd.DataFrame:
        """The deck-level features, indexed by (deck, topic). A repeated line counts once."""
        lines = self._corpus.mentions[["deck", "topic", "line"]]
        lines = lines.assign(title=self._mention_features["title"])
        is_distinct = ~lines.duplicated(keep="last")
        sums = self._mention_features[is_distinct].groupby([lines["deck"], lines["topic"]]).sum()
        # Computed first, to free its copy of the topic vectors before the large tables exist.
        similarity = self._compute_similarity(sums.index) if self.has_encoding else {}
        course = sums.groupby("topic").transform("sum")
        means = sums.div(sums["count"], axis=0)
        specificity = _compute_specificity(sums, means, course)
        parts = {
            self._attention_part: _compute_importance(sums, means, course),
            "similarity": similarity,
            "structure": _compute_structure(sums, means, course),
            "specificity": specificity | self._compute_spelling(sums.index),
        }
        return _build_feature_table(parts, sums.index)

    def _get_unit_vectors(self) -> FactoredMatrix:
        slides = self._corpus.concat_arrays("slide_vectors")
        return FactoredMatrix(slides, normalize_vectors(self._corpus.topic_vectors))

    def _compute_similarity(self, index: pd.Index) -> _Columns:
        slide_cosines = self.slide_features["similarity", "to the slide"]
        slides, topics = self._get_unit_vectors()
        pages = self._corpus.pages
        counted_slides = slides * pages["counted"].to_numpy()[:, None]
        deck_sums = pd.DataFrame(counted_slides).groupby(pages["deck"]).sum().to_numpy()
        slide_rows, slide_topic_ids = get_index_levels(slide_cosines.index)
        slide_deck_ids = pages["deck"].to_numpy()[slide_rows]
        deck_ids, topic_ids = get_index_levels(index)
        deck_cosines = FactoredMatrix(normalize_vectors(deck_sums), topics)
        return {
            "to its best slide": slide_cosines.groupby([slide_deck_ids, slide_topic_ids]).max(),
            "to the deck": deck_cosines.get_cells(deck_ids, topic_ids),
            "to the course": (topics @ normalize_vectors(counted_slides.sum(0)))[topic_ids],
        }

    def _compute_spelling(self, index: pd.Index) -> _Columns:
        labels = pd.Series(self._corpus.labels, dtype=object).str
        is_japanese = labels.contains(f"[{JAPANESE_RANGES}]")
        features = {
            "an acronym": labels.fullmatch(ACRONYM.pattern),
            "a loanword": labels.fullmatch("[ァ-ー]+"),
            "no identifier": ~labels.contains(r"[\d_.]|[a-z][A-Z]"),
            "no symbol": labels.len() > np.where(is_japanese, 1, 2),
        }
        topic_ids = index.get_level_values("topic")
        return {name: values.to_numpy()[topic_ids] for name, values in features.items()}


def _compute_importance(sums: pd.DataFrame, means: pd.DataFrame, course: pd.DataFrame) -> _Columns:
    return {
        "attention in the deck": np.log(sums["attention"]),
        "attention in the course": np.log(course["attention"]),
        "attention to its words": means["word_attention"],
        "attention as a phrase": np.log1p(sums["attention"]) * (means["length"] > 1),
        "said twice": course["count"] > 1,
    }


def _compute_structure(sums: pd.DataFrame, means: pd.DataFrame, course: pd.DataFrame) -> _Columns:
    deck_count = sums.index.get_level_values("deck").nunique()
    title_deck_counts = (sums["whole_in_title"] > 0).groupby("topic").transform("sum")
    return {
        "in titles": np.log1p(sums["whole_in_title"]),
        "as a title": np.log1p(sums["whole_title"]),
        "as a line": np.log1p(sums["whole_line"]),
        "as a line in the course": np.log1p(course["whole_line"]),
        "emphasised": np.log1p(sums["emphasis"]),
        "defined": np.log1p(sums["defined"]),
        "glossed": np.log1p(sums["glossed"]),
        "explained": np.log1p(course["explained"]),
        "not in passing": -means["prose"],
        "no mere heading": -1 * ((means["title"] == 1) & (means["length"] > 1)),
        "no stock title": -(title_deck_counts - 1).clip(lower=0) / deck_count,
        "no credit": -course["credit"] / course["count"],
        "outside code": -means["code"],
        "taught in words": course["explained"] + course["title"] > 0,
    }


def _compute_specificity(sums: pd.DataFrame, means: pd.DataFrame, course: pd.DataFrame) -> _Columns:
    deck_count = sums.index.get_level_values("deck").nunique()
    counts = sums["count"].groupby("topic")
    return {
        "whole": sums["whole"] > 0,
        "mostly whole": course["whole"] / course["count"],
        "in few decks": -(counts.transform("size") - 1) / deck_count,
        "words in few decks": -means["word_deck_fraction"],
        "new here": -np.log1p(counts.cumsum() - sums["count"]),
        "rare start": -means["first_zipf"],
        "rare throughout": -means["max_zipf"],
        "no everyday word": -(means["min_zipf"] - _MIN_COMMON_ZIPF).clip(lower=0),
        "a known word": means["min_zipf"] >= _MIN_KNOWN_ZIPF,
        "no housekeeping": -means["administrative"],
        "no name": -means["name"],
        "tight": -means["weak_link"],
        "short": -(means["length"] - 2).clip(lower=0),
    }


def _build_feature_table(parts: dict[str, _Columns], index: pd.Index) -> pd.DataFrame:
    columns = {
        (part, name): np.asarray(values)
        for part, features in parts.items()
        for name, values in features.items()
    }
    cells = np.array(list(columns.values()), float)  # one block, so `to_numpy` does not copy
    return pd.DataFrame(cells.T, index, pd.MultiIndex.from_tuples(columns), copy=False)


class Weights(TypedDict):
    """The coefficients of the two logistic regressions, which `benchmarks/fit.py` fits."""

    deck: dict[str, float]
    deck_bias: float
    slide: dict[str, float]
    slide_bias: float
    inherit: float  # the slide-level coefficient of the topic's deck-level log-odds


def _score_supervised(corpus: Corpus, *, weights: Weights | None = None) -> Scores:
    """Score each topic from 0 to 1 in its deck, then on each slide given the deck's log-odds."""
    features = TopicFeatures(corpus)
    weights = weights or _load_default_weights()["lector" if features.has_encoding else "structure"]
    deck_logits = compute_part_logits(features.deck_features, weights["deck"])
    deck_scores = _sigmoid(deck_logits.sum(axis=1) + weights["deck_bias"])

    slide_logits = compute_part_logits(features.slide_features, weights["slide"])
    inherited = compute_inherited_logits(corpus, deck_logits, slide_logits.index)
    slide_logits += weights["inherit"] * inherited
    slide_scores = _sigmoid(slide_logits.sum(axis=1) + weights["slide_bias"])
    # A score is divided among its parts in proportion to their excess over the mean candidate.
    lifts = (slide_logits - slide_logits.mean()).clip(lower=0) + _MIN_LIFT
    parts = lifts.mul(slide_scores / lifts.sum(axis=1), axis=0)

    course_scores = deck_scores.groupby("topic").sum()
    if not features.has_encoding:
        return Scores(parts, deck_scores, course_scores)
    caps = MAX_ABSENT_FRACTION * slide_scores.groupby("topic").max().to_numpy(np.float32)
    absent = FactoredMatrix(features.cosines.slides, features.cosines.topics * caps[:, None])
    return Scores(parts, deck_scores, course_scores, absent, balance=0.5)


def compute_part_logits(features: pd.DataFrame, weights: dict[str, float]) -> pd.DataFrame:
    """Return each part's weighted sum of its features, in log-odds."""
    parts, names = get_index_levels(features.columns)
    by_part = pd.get_dummies(parts)[parts.unique()].mul([weights[name] for name in names], axis=0)
    logits = features.to_numpy() @ by_part.to_numpy(float)
    return pd.DataFrame(logits, features.index, by_part.columns)


def compute_inherited_logits(
    corpus: Corpus, deck_logits: pd.DataFrame, cells: pd.Index
) -> pd.DataFrame:
    """Average, for each (slide, topic), the topic's logits in the slide's deck and its best deck.

    A term that an earlier lecture taught is still a key term when a later one mentions it.
    """
    deck_ids = corpus.pages["deck"].to_numpy()[cells.get_level_values("slide")]
    pairs = pd.MultiIndex.from_arrays([deck_ids, cells.get_level_values("topic")])
    order = np.argsort(-deck_logits.sum(axis=1).to_numpy())
    best_deck = deck_logits.iloc[order].groupby("topic").first()
    same_deck = deck_logits.reindex(pairs).set_axis(cells)
    return (same_deck + best_deck.reindex(cells.get_level_values("topic")).to_numpy()) / 2


def _sigmoid(log_odds: "pd.Series[float]") -> "pd.Series[float]":
    return pd.Series(1 / (1 + np.exp(-log_odds.to_numpy())), log_odds.index)


@functools.cache
def _load_default_weights() -> Any:
    return json.loads(WEIGHTS_PATH.read_text(encoding="utf-8"))


# The first quarter of the layers ranks topics as well as the first half, in half the time.
LECTOR = Method(
    "lector",
    find_nested_phrases,
    _score_supervised,
    functools.partial(compute_deck_vectors, inherit_titles=True),
    depth=0.25,
    merge_variants=True,
)
STRUCTURE = Method("structure", find_nested_phrases, _score_supervised, merge_variants=True)
