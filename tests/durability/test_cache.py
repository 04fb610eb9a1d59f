"""Results equal those of an uncached run, whatever the state of the cache."""

import os

import numpy as np
import pytest

import lector_widgets as lw
from lector_widgets import cache
from tests.durability.child_processes import (
    KILLED,
    SUCCEEDED,
    run_with_file_size_limit,
    start_child,
    wait_for_exit,
)

ARRAYS = {"vectors": np.arange(3000, dtype=np.float32).reshape(30, 100), "keys": np.array(["木"])}


@pytest.fixture
def assert_same_result(tmp_path, empty_cache):
    """Reads a course through the cache, and compares it with one that was read without."""
    (course := tmp_path / "course").mkdir()
    for week in range(6):
        text = f"# Trees\n\nA tree has {week} nodes.\n\n---\n\n# 再帰\n\n再帰関数は {week} 回呼ぶ。"
        (course / f"week{week}.md").write_text(text, encoding="utf-8")

    def compute_matrix(cache):
        slides = lw.read_slides(course, cache=cache)
        return lw.extract_topics(slides, "structure", cache=cache).matrix()

    def assert_same_result():
        assert compute_matrix(cache=True).equals(expected)

    expected = compute_matrix(cache=False)
    return assert_same_result


def test_load_returns_none_when_entry_is_corrupt_or_truncated(empty_cache):
    cache.store_arrays(entry := cache.get_entry_path("topics", "deck"), ARRAYS)
    original = entry.read_bytes()
    np.testing.assert_equal(cache.load_arrays(entry), ARRAYS)
    for offset in [
        *range(300),
        *range(300, len(original), 97),
        *range(len(original) - 400, len(original)),
    ]:
        flipped = original[:offset] + bytes([original[offset] ^ 2]) + original[offset + 1 :]
        for damaged in (flipped, original[:offset], bytes(offset)):
            entry.write_bytes(damaged)
            assert cache.load_arrays(entry) is None


def test_corrupt_entries_are_recomputed(assert_same_result, empty_cache):
    assert_same_result()
    original = {entry: entry.read_bytes() for entry in empty_cache.rglob("*.npz")}
    assert len(original) == 12
    for number, (entry, data) in enumerate(original.items()):
        entry.write_bytes(data[:-30] if number % 2 else data.replace(b"'shape': (", b"'shape':(0"))
    assert_same_result()
    assert all(cache.load_arrays(entry) for entry in original)


@pytest.mark.parametrize("kill", [True, False])
def test_results_are_unchanged_when_write_is_interrupted(assert_same_result, empty_cache, kill):
    assert run_with_file_size_limit(assert_same_result, 500, kill=kill) == (
        KILLED if kill else SUCCEEDED
    )
    assert len(list(empty_cache.rglob("*.npz"))) == kill  # a temporary file, evicted later
    assert_same_result()


def test_concurrent_processes_write_valid_entries(assert_same_result, empty_cache):
    assert [
        wait_for_exit(child) for child in [start_child(assert_same_result) for _ in range(3)]
    ] == [SUCCEEDED] * 3
    assert [bool(cache.load_arrays(entry)) for entry in empty_cache.rglob("*.npz")] == [True] * 12
    assert_same_result()


def test_store_evicts_oldest_entries_when_over_limit(empty_cache, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25)
    cache.get_cache_directory().mkdir(parents=True)
    (cache.get_cache_directory() / "just moved").symlink_to("nowhere")
    for age in range(4):
        (file := cache.get_cache_directory() / f"aged {age}").write_bytes(bytes(10))
        os.utime(file, (100 - age, 100 - age))
    cache.store_arrays(entry := cache.get_entry_path("topics", "deck"), ARRAYS)
    assert sorted(file.name for file in cache.get_cache_directory().glob("aged*")) == [
        "aged 0",
        "aged 1",
    ]
    assert cache.load_arrays(entry)
