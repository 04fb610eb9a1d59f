"""Extractions on several threads give the results of sequential ones."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import lector_widgets as lw
from lector_widgets.topics.text.english import tag_english
from lector_widgets.topics.text.japanese import tag_japanese
from tests.slide_fixtures import save_tiny_encoder

FIRST_EXTRACTIONS = """
import sys
from concurrent.futures import ThreadPoolExecutor
import lector_widgets as lw
from lector_widgets.demo import get_course_directory
from lector_widgets.topics.text import tokenization

def extract_matrix(job):
    language, encoder = job
    topics = lw.extract_topics(slides[language], encoder=encoder, cache=False)
    return topics.matrix(topics.names)

paths = {name: min(get_course_directory(name).glob("*.pdf")) for name in ("ja", "en")}
slides = {name: lw.read_slides(path) for name, path in paths.items()}
jobs = [(language, encoder) for language in slides for encoder in sys.argv[1:]]
sys.setswitchinterval(1e-4)
with ThreadPoolExecutor(len(jobs)) as pool:
    matrices = list(pool.map(extract_matrix, jobs))
tokenization._tag_line.cache_clear()
for job, matrix in zip(jobs, matrices):
    assert matrix.equals(extract_matrix(job)), job
assert sys.modules["torch"].backends.mkldnn.enabled
"""


@pytest.mark.parametrize(
    ("tag_line", "lines"),
    [
        (tag_japanese, ["再帰関数は基底条件で停止する。", "すぐに走って東京へ行きたいのです。"]),
        (tag_english, ["A base case stops the recursion.", "We sort it quickly and then return."]),
    ],
)
def test_interleaved_tagging_matches_sequential_tagging(tag_line, lines):
    expected = list(zip(*(list(tag_line(line)) for line in lines), strict=False))
    assert list(zip(*map(tag_line, lines), strict=False)) == expected


def test_first_extractions_on_threads_match_sequential_ones(tiny_encoder, tmp_path):
    """A new process has no tagger, tokenizer or model yet, and has not imported transformers."""
    japanese_bert = save_tiny_encoder(tmp_path, japanese=True, seed=1)
    command = [sys.executable, "-c", FIRST_EXTRACTIONS, tiny_encoder, japanese_bert]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_adaptations_on_threads_are_reproducible(recursion_slides, tiny_encoder, tmp_path):
    def adapt_weights(name):
        directory = lw.adapt_encoder(
            recursion_slides, tmp_path / name, encoder=tiny_encoder, device="cpu"
        )
        return (directory / "model.safetensors").read_bytes()

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(adapt_weights, "ab")) == {adapt_weights("c")}
