import itertools

import numpy as np
import pytest

import lector_widgets as lw
from lector_widgets.topics.methods import METHODS
from lector_widgets.topics.transcript_alignment import align_transcripts, find_best_path
from tests.slides.test_transcript import format_cues

SPEECH = [
    "Um, okay, so a stack is kind of a thing with push and pop and stuff. [Music]",
    "Anyway, my teacup fell off the cafeteria balcony.",
    "Uh, yeah, a queue has enqueue and dequeue. We're going to use it for merge sort.",
]
SLIDES = ["Stacks\npush and pop", "Heaps\nheapify", "Queues\nenqueue and dequeue"]
# The acceptable slides for each page, labelled by a model from the text. 0 means no slide.
MODEL_LABELS = {
    "04-Functions-A": "1,2 2 2,3 3,4 4,5 5,6 6,7 8 8,9 9",
    "04-Functions-B": "10,11,12 12,13 14 14,15 16 16 16 17 17,18 18,19 19,20,21 22,23",
    "PY4INF-04-Functions": "0,1 0 0 0,2 2 2 2 3,4 4,5 5,6 6,7 7,8 8,9,10 11,12 12 12,13,14 14 15 "
    "16 16 17 17,18 18 19 20,21 22 22,23 24",
}


def write_transcript(path, texts=SPEECH):
    """Write a transcript with a page of 60 seconds for each of `texts`."""
    cues = [(60 * index, 60 * index + 58, text) for index, text in enumerate(texts)]
    path.write_text(format_cues(cues), encoding="utf-8")
    return path


def write_deck(path, slides=SLIDES):
    path.write_text("---\nmarp: true\n---\n" + "\n\n---\n".join(f"# {text}" for text in slides))
    return path


def align_files(source):
    topics = lw.extract_topics(lw.read_slides(source, ocr=False), "binary")
    return align_transcripts(topics.scored.corpus)


@pytest.mark.parametrize("method", METHODS)
def test_topics_of_a_transcript_have_no_filler(tmp_path, tiny_encoder, method):
    slides = lw.read_slides(write_transcript(tmp_path / "talk.vtt"))
    names = lw.extract_topics(slides, method, encoder=tiny_encoder).names
    filler = {"um", "uh", "yeah", "okay", "kind", "thing", "stuff", "music", "going"}
    assert filler.isdisjoint(" ".join(names).lower().split())
    assert {"stack", "queue"} <= set(names)


def test_filler_word_is_kept_within_a_term(tmp_path):
    texts = ["The running time of merge sort is sort of a bit of time for a parity bit."]
    slides = lw.read_slides(write_transcript(tmp_path / "talk.vtt", texts))
    topics = lw.extract_topics(slides, "structure")
    assert {"running time", "merge sort", "parity bit"} <= set(topics.names)
    assert not {"time", "bit", "sort of"} & set(topics.names)
    assert len(topics.mentions("talk", 1).query("topic == 'running time'")) == 1  # not the title


def test_japanese_topics_have_no_filler(tmp_path):
    texts = ["えー、皆さん、あのー、エート、線形探索の場合は、まあ実行時の計算量が大事な感じです。"]
    slides = lw.read_slides(write_transcript(tmp_path / "talk.vtt", texts))
    names = lw.extract_topics(slides, "structure").names
    assert {"線形探索", "実行時", "計算量"} <= set(names)
    assert not [name for name in names for word in ("皆", "エート", "場合", "感じ") if word in name]


def test_deck_keeps_words_that_are_filler_in_speech(tmp_path):
    slides = lw.read_slides(write_deck(tmp_path / "deck.md", ["Time\nThe Internet of Things"]))
    assert {"Time", "Internet of Things"} <= set(lw.extract_topics(slides, "structure").names)


def test_pages_match_slides_of_the_best_deck_or_none(tmp_path):
    write_transcript(tmp_path / "talk.vtt")
    write_deck(tmp_path / "graphs.md", ["Graphs\nvertices and edges", "Paths\nDijkstra"])
    assert align_files(tmp_path) == {}
    write_deck(tmp_path / "lists.md")
    assert align_files(tmp_path) == {("talk", 1): ("lists", 1), ("talk", 3): ("lists", 3)}


def test_deck_with_the_same_stem_is_preferred(tmp_path):
    write_transcript(tmp_path / "week1.vtt")
    write_deck(tmp_path / "week1.md", ["Agenda\ngrading", "Queues\nfirst in, first out"])
    write_deck(tmp_path / "lists.md")
    assert align_files(tmp_path) == {("week1 (transcript)", 3): ("week1", 2)}


def test_order_decides_between_equal_slides():
    gains = np.array([[0.3, 0, 0, 0.3], [0, 0.3, 0, 0], [0.3, 0, 0, 0.3]])
    assert find_best_path(gains) == (pytest.approx(0.9 - 0.005), [0, 1, 3])


@pytest.mark.parametrize("seed", range(20))
def test_best_path_matches_exhaustive_search(seed):
    gains = np.random.default_rng(seed).uniform(0, 0.3, (4, 5))

    def compute_score(path):
        costs = (0.15 if b < a else 0.005 * max(b - a - 1, 0) for a, b in itertools.pairwise(path))
        return gains[range(4), path].sum() - sum(costs)

    expected = max(map(list, itertools.product(range(5), repeat=4)), key=compute_score)
    assert find_best_path(gains) == (pytest.approx(compute_score(expected)), expected)


@pytest.mark.parametrize(("chapter", "min_correct"), [("04-Functions", 41), ("01-Intro", None)])
def test_real_transcripts_match_only_their_own_chapter(real_data, chapter, min_correct):
    deck = real_data / "slides" / "en-py4e" / "pdf" / f"Pythonlearn-{chapter}.pdf"
    matches = align_files([real_data / "transcripts", deck])
    correct_count = sum(
        str(matches.get((material, page), ("", 0))[1]) in label.split(",")
        for material, labels in MODEL_LABELS.items()
        for page, label in enumerate(labels.split(), start=1)
    )
    assert correct_count >= min_correct if min_correct else matches == {}
