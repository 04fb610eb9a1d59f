"""The extraction pipeline: indexes and encodes each deck, with a disk cache, then scores topics."""

import inspect
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lector_widgets import cache
from lector_widgets.cache import Arrays
from lector_widgets.errors import InputError, SettingError
from lector_widgets.progress import create_progress_bar
from lector_widgets.slides import Deck, Slides
from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.encoding.encoder import EncodedText, Encoder, Spans, Texts
from lector_widgets.topics.encoding.model_files import DEFAULT_ENCODER, compute_fingerprint
from lector_widgets.topics.methods import METHODS
from lector_widgets.topics.methods.base import Method
from lector_widgets.topics.score_matrix import ScoreMatrix
from lector_widgets.topics.text.mentions import index_deck
from lector_widgets.topics.topics import Topics
from lector_widgets.validation import validate_keywords, validate_type

T = TypeVar("T")

# Decks are encoded together, for batches of uniform length, in chunks of about this many
# characters. That bounds both the memory usage and the work lost to an interruption.
CHUNK_CHARACTERS = 100_000


def extract_topics(
    slides: Slides,
    method: str = "lector",
    *,
    encoder: str | os.PathLike[str] = DEFAULT_ENCODER,
    device: str | None = None,
    cache: bool = True,
    **options: Any,
) -> Topics:
    """Extract topics from slides, and score every slide against every topic.

    Args:
        slides: The result of `read_slides`.
        method: `"lector"`; `"lector-paper"`, as published; `"structure"`; or a baseline, `"tfidf"`,
            `"binary"`, `"textrank"` or `"attentionrank"`. Only the first two and the last use the
            encoder.
        encoder: The Hugging Face name or the directory of a BERT-like model in safetensors format.
            A named model is downloaded on first use.
        device: A torch device such as `"cpu"` or `"cuda:1"`. By default, a GPU if one can run the
            encoder, and otherwise the CPU.
        cache: Whether to read and write the disk cache of each deck's encoding.
        **options: The constants of `"lector-paper"`, `d` (0.7, from 0 to 1), `alpha` (0.25,
            non-negative) and `k` (0.001, positive).

    Returns:
        The `Topics`.

    Raises:
        InputError: If `method` is unknown, or the slides contain no candidate topics.
        ModelError: If the encoder cannot be loaded, or cannot run on the named `device`.

    Example:
        >>> topics = lw.extract_topics(lw.read_slides("decks/"))
        >>> topics.keyphrases(5, by="slide")
    """
    if method not in METHODS:
        message = f"There is no method {method!r}. Set method to one of: {', '.join(METHODS)}."
        raise SettingError(message, "method", METHODS)
    config = METHODS[method]
    validate_keywords(f"The method {method!r}", options, inspect.signature(config.score).parameters)
    # The options are bound to the method, so that `drop_decks` scores with them again.
    config = replace(config, score=partial(config.score, **options))
    return _apply_method(slides, config, encoder, device, cache)


def _apply_method(
    slides: Slides, method: Method, encoder: str | os.PathLike[str], device: str | None, cache: bool
) -> Topics:
    corpus, model = build_corpus(slides, method, encoder, device, cache)
    return Topics(slides, ScoreMatrix(method, corpus, method.score(corpus), model))


def build_corpus(
    slides: Slides,
    method: Method,
    encoder: str | os.PathLike[str] = DEFAULT_ENCODER,
    device: str | None = None,
    cache: bool = True,
) -> tuple[Corpus, Encoder | None]:
    """Return the corpus that `method` scores, and the encoder if the method uses one."""
    validate_type(slides, Slides, "slides", "read_slides")
    encoder_name = os.path.expanduser(encoder)  # noqa: PTH111  # Path alters a hub name's slash
    model = None
    if method.reduce_encoding:
        model = Encoder(encoder_name, compute_fingerprint(encoder_name), method.depth, device)
    decks = list(slides.decks.values())
    corpus = Corpus(decks, _load_deck_indexes(decks, method, model, cache), method.merge_variants)
    if corpus.mentions.empty:
        raise InputError(
            "The slides contain no nouns to use as topics. Use decks whose text can be selected, "
            "in English or Japanese. In Python, slides.table has the text that was read, and "
            "slides.problems what was not."
        )
    return corpus, model


def drop_decks(topics: Topics, materials: Collection[str]) -> Topics:
    """Extract topics without the decks `materials`, by the same method, options and encoder."""
    decks = {name: deck for name, deck in topics.slides.decks.items() if name not in materials}
    if len(decks) == len(topics.slides.decks):
        return topics
    encoder = topics.scored.encoder
    return _apply_method(
        Slides(decks),
        topics.scored.method,
        encoder=encoder.name if encoder else DEFAULT_ENCODER,
        device=encoder.device if encoder else None,
        cache=all(deck.cached for deck in decks.values()),
    )


def _load_deck_indexes(
    decks: Sequence[Deck], method: Method, encoder: Encoder | None, use_cache: bool
) -> Iterator[Arrays]:
    """Yield each deck's index and the method's reduction of its encoding, cached or computed."""
    cache_paths = {deck: _get_cache_path(deck, method, encoder) for deck in decks}
    if encoder and not (use_cache and all(map(os.path.exists, cache_paths.values()))):
        encoder.load()  # an unusable encoder raises before the progress bar appears
    with create_progress_bar(_count_slides(decks), "Topics", "slide") as progress_bar:
        # The chunks do not depend on the cache's content, so a resumed run has the same batches.
        for chunk in _split_chunks(decks, _count_characters):
            final_count = progress_bar.n + _count_slides(chunk)
            cached = (
                {deck: cache.load_arrays(cache_paths[deck]) for deck in chunk} if use_cache else {}
            )
            indexes = {deck: index for deck, index in cached.items() if index}
            uncached = [deck for deck in chunk if deck not in indexes]
            indexer = _ChunkIndexer(method, encoder, use_cache, progress_bar.update)
            for deck, index in zip(uncached, indexer.index_decks(uncached), strict=True):
                indexes[deck] = index
                if use_cache:
                    cache.store_arrays(cache_paths[deck], index)
            indexer.discard_cached_parts()
            progress_bar.update(final_count - progress_bar.n)
            yield from (indexes[deck] for deck in chunk)


class _ChunkIndexer:
    """Indexes and encodes one chunk of decks."""

    def __init__(
        self,
        method: Method,
        encoder: Encoder | None,
        use_cache: bool,
        on_progress: Callable[[int], object],
    ) -> None:
        self._method, self._encoder = method, encoder
        self._use_cache, self._on_progress = use_cache, on_progress
        self._part_paths: list[Path] = []

    def index_decks(self, decks: list[Deck]) -> list[Arrays]:
        indexes: list[Arrays] = [index_deck(deck, self._method.find_candidates) for deck in decks]
        if not (decks and self._encoder and self._method.reduce_encoding):
            return indexes
        texts: dict[str, Spans] = {}  # duplicate slides are encoded once
        for deck, index in zip(decks, indexes, strict=True):
            spans = _split_word_spans(index["words"], deck)
            texts.update(zip((slide.text for slide in deck.slides), spans, strict=True))
        encoded = dict(zip(texts, self._encode(self._encoder, [*texts.items()]), strict=True))
        encoded_indexes: list[Arrays] = []
        for deck, index in zip(decks, indexes, strict=True):
            encodings = [encoded[slide.text] for slide in deck.slides]
            attention = np.concatenate([slide.attention for slide in encodings])
            reduced = self._method.reduce_encoding(deck, index, encodings)
            encoded_indexes.append({**index, "attention": attention, **reduced})
        return encoded_indexes

    def discard_cached_parts(self) -> None:
        """Delete the cached parts of a long deck, once the deck itself is cached."""
        for path in self._part_paths:
            cache.delete_entry(path)

    def _encode(self, encoder: Encoder, texts: Texts) -> list[EncodedText]:
        if sum(len(text) for text, _ in texts) < 2 * CHUNK_CHARACTERS:
            return self._run_encoder(encoder, texts)
        parts = _split_chunks(texts, lambda text: len(text[0]))
        return [slide for part in parts for slide in self._encode_cached(encoder, part)]

    def _encode_cached(self, encoder: Encoder, texts: Texts) -> list[EncodedText]:
        """Encode part of a long deck, and cache it so that an interrupted run can resume."""
        if not self._use_cache:
            return self._run_encoder(encoder, texts)
        cache_key = self._method.name, encoder.fingerprint, repr([text for text, _ in texts])
        self._part_paths.append(path := cache.get_entry_path("topics", "part", *cache_key))
        if cached := cache.load_arrays(path):
            self._on_progress(len(texts))
            bounds = np.cumsum([len(spans) for _, spans in texts[:-1]], dtype=int)
            fields = (np.split(cached[name], bounds) for name in EncodedText._fields)
            return list(map(EncodedText, *fields))
        encoded = self._run_encoder(encoder, texts)
        arrays = map(np.concatenate, zip(*encoded, strict=True))
        cache.store_arrays(path, dict(zip(EncodedText._fields, arrays, strict=True)))
        return encoded

    def _run_encoder(self, encoder: Encoder, texts: Texts) -> list[EncodedText]:
        return encoder.encode(texts, lambda fraction: self._on_progress(int(fraction * len(texts))))


def _get_cache_path(deck: Deck, method: Method, encoder: Encoder | None) -> Path:
    texts = repr([deck.is_timed, *(slide.text for slide in deck.slides)])
    styles = b"".join(slide.styles.tobytes() for slide in deck.slides)
    return cache.get_entry_path(
        "topics", method.name, encoder.fingerprint if encoder else "", texts, styles
    )


def _split_chunks(items: Sequence[T], get_length: Callable[[T], int]) -> Iterator[Sequence[T]]:
    start = size = 0
    for stop, item in enumerate(items, 1):
        size += get_length(item)
        if size >= CHUNK_CHARACTERS or stop == len(items):
            yield items[start:stop]
            start, size = stop, 0


def _count_characters(deck: Deck) -> int:
    return sum(len(slide.text) for slide in deck.slides)


def _count_slides(decks: Sequence[Deck]) -> int:
    return sum(len(deck.slides) for deck in decks)


def _split_word_spans(words: NDArray[Any], deck: Deck) -> list[Spans]:
    bounds = np.searchsorted(words["slide"], range(1, len(deck.slides)))
    return np.split(np.column_stack([words["start"], words["end"]]), bounds)
