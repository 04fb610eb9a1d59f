"""Features of a candidate jump, from the slides' content and from other students' jumps."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.navigation.inputs import JumpCounts, PageIndex, PagePairs
from lector_widgets.topics.topics import Topics

_TOPICS_PER_PAGE = 5

_GROUP_COUNT = 32  # students are excluded by group, which bounds the size of the tables

_SHORT_OFFSETS = (-4, -3, -2, 2, 3, 4)
DECK_FEATURE_COUNT = 8  # the number of trailing features that need jumps in the same deck


class SparseSums:
    """A sparse map from each key to the sum of its weights. A missing key has the value 0."""

    def __init__(self, keys: IndexArray, weights: NDArray[Any]) -> None:
        distinct, inverse = np.unique(keys, return_inverse=True)
        # The sentinel key keeps every `searchsorted` result in range.
        self.keys = np.append(distinct, np.iinfo(np.int64).max)
        self.values = np.bincount(inverse, weights, len(self.keys)).astype(float)

    def __getitem__(self, keys: IndexArray) -> FloatArray:
        index = self.keys.searchsorted(keys)
        return np.where(self.keys[index] == keys, self.values[index], 0)

    def get_scalar(self, key: int) -> float:
        index = self.keys.searchsorted(key)
        return float(self.values[index]) if self.keys[index] == key else 0.0


class VoteCounter:
    """Votes by key. A student's n jumps count as √n votes, to limit one student's influence."""

    def __init__(self, keys: IndexArray, students: IndexArray, counts: NDArray[Any]) -> None:
        self._stride = int(keys.max(initial=0)) + 1
        self._student_votes = SparseSums(students * self._stride + keys, counts)
        self._student_votes.values **= 0.5
        voted_keys = self._student_votes.keys[:-1] % self._stride
        self._votes = SparseSums(voted_keys, self._student_votes.values[:-1])
        self.student_counts = SparseSums(voted_keys, np.ones(len(voted_keys)))

    def get_votes(self, keys: IndexArray, excluded: IndexArray | None = None) -> FloatArray:
        """Return each key's votes, minus those of the corresponding student in `excluded`."""
        votes = self._votes[keys]
        if excluded is not None:
            nonzero = np.flatnonzero(votes)
            votes[nonzero] -= self._student_votes[excluded[nonzero] * self._stride + keys[nonzero]]
        return votes


def compute_similarities(
    topics: Topics | None, page_index: PageIndex, method: Literal["lector", "paper"]
) -> dict[str, FloatArray]:
    """Return R₁ for each deck that has slides. A page with no slide has similarity 0."""
    from lector_widgets.navigation.similarity import page_similarity

    if topics is None:
        return {}
    matrices = {}
    for material in topics.pages.unique("material"):
        pages = page_index.page_number[page_index.decks[material]]
        matrix = page_similarity(topics, material, method=method)
        matrix = matrix.reindex(index=pages, columns=pages, fill_value=0)
        matrices[material] = matrix.to_numpy(float)
    return matrices


class ContentFeatures:
    """Similarity and definition features, which are 0 in a deck with no slides."""

    def __init__(self, topics: Topics | None, page_index: PageIndex) -> None:
        self._page_index = page_index
        # The matrices are concatenated, after a row of zeros shared by all decks with no slides.
        matrices = [np.zeros(page_index.deck_length.max(), np.float32)]
        self._row_starts = np.zeros(len(page_index), np.int64)
        offset = len(matrices[0])
        for material, matrix in compute_similarities(topics, page_index, "lector").items():
            deck = page_index.decks[material]
            self._row_starts[deck] = offset + np.arange(0, matrix.size, len(matrix))
            matrices.append(_standardize_rows(matrix).astype(np.float32).ravel())
            offset += matrix.size
        self._similarity = np.concatenate(matrices)

        links = [] if topics is None else _find_definitions(topics, page_index)
        self._phrases = {key: phrase for key, _, phrase in links}
        keys = np.array(list(self._phrases), np.int64)
        self._strengths = SparseSums(keys, np.array([strength for _, strength, _ in links]))

    def get_similarity(self, pairs: PagePairs) -> FloatArray:
        """Return the similarity of each end to its start, as a z-score among the deck's pages."""
        cells = self._row_starts[pairs.start] + pairs.end - self._page_index.deck_start[pairs.end]
        return self._similarity[cells].astype(float)

    def get_definition_strength(self, pairs: PagePairs) -> FloatArray:
        """Return the start's relative score, from 0 to 1, for a topic that the end defines."""
        return self._strengths[self._page_index.encode_pair(pairs.start, pairs.end)]

    def get_definition_phrase(self, start: int, end: int) -> str:
        """Return a phrase for the topic that `end` defines for `start`, such as "defines 再帰"."""
        return self._phrases[self._page_index.encode_pair(start, end)]


def _standardize_rows(similarity: FloatArray) -> FloatArray:
    """Convert each row to z-scores, so that one prior suits every encoder and method."""
    other_count = max(len(similarity) - 1, 1)
    means = (similarity.sum(axis=1) - similarity.diagonal()) / other_count
    centered = similarity - means[:, None]
    np.fill_diagonal(centered, 0)
    deviations = np.sqrt((centered**2).sum(axis=1, keepdims=True) / other_count)
    return np.asarray((centered / deviations.clip(1e-3)).clip(-3, 3))


def _find_definitions(topics: Topics, page_index: PageIndex) -> list[tuple[int, float, str]]:
    """Return the key, strength and phrase of each pair whose end defines a topic of its start."""
    materials = np.repeat(list(page_index.decks), list(map(len, page_index.decks.values())))
    pages = pd.DataFrame({"material": materials, "page": page_index.page_number})
    pages["number"] = np.arange(len(page_index))
    keyphrases = topics.keyphrases(_TOPICS_PER_PAGE, by="slide").merge(pages)
    max_scores = keyphrases.groupby("number")["score"].transform("max")
    keyphrases["strength"] = keyphrases["score"] / max_scores
    links = keyphrases[keyphrases["strength"] > 0].merge(
        topics.definitions().merge(pages), on=["material", "topic"], suffixes=("", "_end")
    )
    # A first mention outside a title is less likely to be a definition.
    links["strength"] *= np.where(links["titled"], 1, 0.5)
    starts, ends = links["number"].to_numpy(), links["number_end"].to_numpy()
    links["key"] = page_index.encode_pair(starts, ends)
    best = links.sort_values("strength", ascending=False, kind="stable").drop_duplicates("key")
    return [
        (key, strength, f"{'defines' if titled else 'introduces'} {topic}")
        for key, strength, titled, topic in best[["key", "strength", "titled", "topic"]].to_numpy()
    ]


class StopFeatures:
    """Stop counts and rates. A jump stops on its start and end, and passes the pages between."""

    def __init__(self, jumps: JumpCounts, page_index: PageIndex) -> None:
        page_count = len(page_index)

        def sum_by_page(student: IndexArray, page: IndexArray, votes: FloatArray) -> FloatArray:
            """Return votes by page: a row excluding each student group, and then the total."""
            cells = student % _GROUP_COUNT * page_count + page
            sums = np.bincount(cells, votes, (_GROUP_COUNT + 1) * page_count)
            by_group = sums.reshape(-1, page_count)
            return np.asarray(by_group.sum(axis=0) - by_group)

        endpoints = np.tile(jumps.student, 2) * page_count + np.append(jumps.start, jumps.end)
        keys, inverse = np.unique(endpoints, return_inverse=True)
        counts = np.bincount(inverse, np.tile(jumps.counts, 2))
        student, page = np.divmod(keys, page_count)
        stops = sum_by_page(student, page, np.sqrt(np.ceil(counts / 2)))  # a stop is in two jumps

        low, high = np.sort([jumps.start, jumps.end], axis=0)
        votes = np.sqrt(jumps.counts)
        entries, exits = (sum_by_page(jumps.student, bound, votes) for bound in (low + 1, high))
        passes = (entries - exits).cumsum(axis=1).clip(0)

        self.student_counts = np.bincount(page, minlength=page_count)
        self._log_stops = np.log1p(stops)
        self._log_rate = np.log((stops + 0.5) / (stops + passes + 2))
        self._hazard = -np.log1p(-np.exp(self._log_rate))
        self._cumulative = self._hazard.cumsum(axis=1)

    def compute_features(self, pairs: PagePairs) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the logs of the end's stops, its stop rate and the hazard of the pages between.

        The cumulative hazard reflects that a student tends to stop on a much-read page in between.
        """
        start, end, student = pairs
        row = _GROUP_COUNT if student is None else student % _GROUP_COUNT
        low, high = np.minimum(start, end), np.maximum(start, end)
        between = self._cumulative[row, high] - self._hazard[row, high] - self._cumulative[row, low]
        return self._log_stops[row, end], self._log_rate[row, end], np.log1p(between.clip(0))


class FeaturePrior(NamedTuple):
    """A feature's cause in a reason, and the normal prior of its weight."""

    cause: str
    mean: float
    sd: float


# The priors are rough estimates of reading behavior, and matter only with few jumps.
FEATURE_PRIORS = (
    FeaturePrior("distance", 0, 5),  # the page before
    FeaturePrior("distance", 0, 5),  # the page after
    *(FeaturePrior("distance", 0, 0.3) for _ in _SHORT_OFFSETS),
    FeaturePrior("distance", 0.5, 1),  # backward
    FeaturePrior("distance", -1, 1),  # log distance, backward
    FeaturePrior("distance", -1, 1),  # log distance, forward
    FeaturePrior("distance", 0, 1),  # 1 / distance, which lets long jumps differ from short ones
    FeaturePrior("distance", 0, 0.3),  # votes for this offset in any deck
    FeaturePrior("distance", 0.5, 0.5),  # log distance from page 1, where students resume reading
    FeaturePrior("first", 0, 1),
    FeaturePrior("last", 0, 1),
    FeaturePrior("similar", 0.5, 0.5),
    FeaturePrior("defines", 2, 1),  # an earlier page
    FeaturePrior("defines", 1, 1),  # a later page
    FeaturePrior("distance", -0.5, 1),  # the cumulative hazard of the pages between
    FeaturePrior("stops", 0.3, 0.5),  # stops on the end
    FeaturePrior("stops", 0, 0.5),  # the end's stop rate
    FeaturePrior("stops", 0, 0.5),  # the stop rate divided by distance
    FeaturePrior("popular", 0.3, 0.5),
    FeaturePrior("reverse", 0.1, 0.3),
    FeaturePrior("nearby", 0.1, 0.3),
    FeaturePrior("jump_count", 0.3, 0.5),
)


class JumpFeatures:
    """Computes the features of `FEATURE_PRIORS`, excluding the jumps of a pair's own student."""

    def __init__(self, jumps: JumpCounts, page_index: PageIndex, content: ContentFeatures) -> None:
        self._page_index, self._content = page_index, content
        self.stops = StopFeatures(jumps, page_index)
        # One-page jumps are mostly sequential reading, which does not indicate a target.
        jumps = jumps.select(abs(page_index.get_offsets(jumps)) > 1)
        start, end, student, counts = jumps
        self._max_page = int(page_index.page_number.max())
        self._offsets = VoteCounter(page_index.get_offsets(jumps) + self._max_page, student, counts)
        self.arrivals = VoteCounter(end, student, counts)
        self.pairs = VoteCounter(page_index.encode_pair(start, end), student, counts)

        shifts = np.tile([-2, -1, 1, 2], len(start))
        start, end, student, counts = (column.repeat(4) for column in jumps)
        position = start + shifts - page_index.deck_start[end]
        is_valid = (position >= 0) & (position < page_index.deck_length[end])
        keys, weights = page_index.encode_pair(start + shifts, end), counts / shifts**2
        self.nearby = VoteCounter(keys[is_valid], student[is_valid], weights[is_valid])

    def compute_features(self, pairs: PagePairs) -> FloatArray:
        """Return a features × pairs array."""
        page_index, (start, end, student) = self._page_index, pairs
        offset = page_index.get_offsets(pairs)
        distance = np.maximum(abs(offset), 1)
        is_back, is_long, log_distance = offset < 0, distance > 1, np.log(distance)
        key, position = page_index.encode_pair(start, end), end - page_index.deck_start[end]
        stops, stop_rate, hazard = self.stops.compute_features(pairs)
        definition = self._content.get_definition_strength(pairs)
        return np.array(
            [
                *(offset == short for short in (-1, 1, *_SHORT_OFFSETS)),
                is_back,
                log_distance * is_back,
                log_distance * ~is_back,
                is_long / distance,
                np.log1p(self._offsets.get_votes(offset + self._max_page, student)),
                log_distance * (start == page_index.deck_start[start]),
                is_long & (position == 0),
                is_long & (position == page_index.deck_length[end] - 1),
                is_long * self._content.get_similarity(pairs),
                definition * is_back,
                definition * ~is_back * is_long,
                hazard,
                is_long * stops,
                is_long * stop_rate,
                is_long * stop_rate / distance,
                is_long * np.log1p(self.arrivals.get_votes(end, student)),
                np.log1p(self.pairs.get_votes(page_index.encode_pair(end, start), student)),
                is_long * np.log1p(self.nearby.get_votes(key, student)),
                np.log1p(self.pairs.get_votes(key, student)),
            ]
        )
