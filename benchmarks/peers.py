"""Other keyphrase extractors, each run on the slides that Lector read."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import lector_widgets as lw
from lector_widgets.topics.encoding.checkpoint import DEFAULT_ENCODER
from lector_widgets.topics.text.tokenization import split_lines

Rankings = dict[Any, list[str]]


def get_slide_texts(slides: lw.Slides) -> dict[tuple[str, int], str]:
    """Return each slide's text. Japanese gets spaces between its words, which both peers need."""

    def insert_spaces(text: str) -> str:
        lines = split_lines(text)
        return "\n".join(
            line.text
            if max(line.text, default="") < "\u3000"
            else " ".join(line.text[word.start : word.end] for word in line.words)
            for line in lines
        )

    decks = slides.decks.items()
    return {
        (name, slide.page): insert_spaces(slide.text)
        for name, deck in decks
        for slide in deck.slides
    }


@functools.cache
def load_keybert() -> Callable[[list[str]], list[list[tuple[str, float]]]]:
    """Load KeyBERT with Lector's default encoder, on phrases of one or two words."""
    from keybert import KeyBERT

    model = KeyBERT(DEFAULT_ENCODER)
    return functools.partial(model.extract_keywords, keyphrase_ngram_range=(1, 2), top_n=10)


def rank_with_keybert(slides: lw.Slides) -> Rankings:
    """Rank each slide's phrases, and each deck's by the sum over its slides."""
    documents = get_slide_texts(slides)
    rankings: Rankings = {}
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for slide_key, keywords in zip(documents, load_keybert()([*documents.values()]), strict=True):
        rankings[slide_key] = [phrase for phrase, _ in keywords]
        sums[slide_key[0]].update(dict(keywords))
    return rankings | {
        name: [phrase for phrase, _ in scores.most_common(30)] for name, scores in sums.items()
    }


def rank_with_yake(slides: lw.Slides) -> Rankings:
    """Rank the phrases of each slide's text, and of each deck's."""
    from yake import KeywordExtractor

    documents: dict[Any, str] = defaultdict(str)
    for key, text in get_slide_texts(slides).items():
        documents[key] = text
        documents[key[0]] += f"{text}\n"
    extractors = {
        language: KeywordExtractor(lan=language, n=2, top=30) for language in ("en", "ja")
    }
    return {
        key: [
            phrase
            for phrase, _ in extractors["ja" if "の" in text else "en"].extract_keywords(text)
        ]
        for key, text in documents.items()
    }
