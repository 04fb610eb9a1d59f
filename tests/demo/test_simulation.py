import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lector_widgets as lw
from tests.slide_fixtures import create_deck_slides


@pytest.fixture(scope="module")
def demo():
    return lw.demo_course("en")


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
@settings(max_examples=10)
@given(students=st.integers(3, 12), seed=st.integers(0, 1000))
def test_reading_time_from_logs_matches_ground_truth(recursion_slides, students, seed):
    simulation = lw.simulate_course(
        recursion_slides, students, key_topics="base case", random_state=seed
    )
    times = lw.read_logs(simulation.events, materials=simulation.materials).reading_time()
    truth = simulation.truth.students.set_index("student").query("seconds > 0")
    key_seconds = times.merge(simulation.truth.pages).groupby("student")["seconds"].sum()
    assert times.groupby("student")["seconds"].sum().to_dict() == truth["seconds"].to_dict()
    assert np.allclose(
        key_seconds.reindex(truth.index).fillna(0), truth.eval("seconds * key_share")
    )


def test_key_pages_have_the_topic_in_the_title_or_twice():
    slides = create_deck_slides(
        ("Heaps", ""), ("", "a heap"), ("", "heap, heap"), ("", "cheap, cheap")
    )
    assert lw.simulate_course(slides, key_topics=["heap"]).truth.pages["page"].tolist() == [1, 3]


def test_seed_determines_events_but_not_key_topics(demo):
    first, repeated, other = (
        lw.simulate_course(demo.slides, 9, random_state=seed) for seed in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first.events, repeated.events)
    assert not first.grades.equals(other.grades)
    assert len(first.truth.topics) == 3
    pd.testing.assert_frame_equal(first.truth.pages, other.truth.pages)


def test_effect_changes_grades_but_not_events(demo):
    with_effect, without_effect = (
        lw.simulate_course(demo.slides, 1000, effect=effect) for effect in (1, 0)
    )
    pd.testing.assert_frame_equal(with_effect.events, without_effect.events)
    reading = with_effect.truth.students[["key_share", "seconds"]]
    share, amount = reading.corrwith(with_effect.grades["score"])
    assert share > 0.7 > 0.5 > amount > 0.2
    assert reading.corrwith(without_effect.grades["score"]).abs().max() < 0.1


def test_students_follow_lecturer_and_some_are_absent(demo):
    pages = demo.logs.page_by_minute(3)
    assert pages.groupby("minute")["page"].median()[::5].is_monotonic_increasing
    assert 90 < pages["student"].nunique() < 120
    operations = demo.simulation.events["operationname"].value_counts()
    assert len(operations) == 7
    assert operations["CLOSE"] < operations["OPEN"] / 2


@pytest.mark.parametrize("language", ["en", "ja"])
def test_saved_demo_round_trips_through_read_course(language, tmp_path):
    demo = lw.demo_course(language, students=20)
    demo.save(tmp_path)
    course = lw.read_course(demo.save(tmp_path))
    pd.testing.assert_frame_equal(course.logs.activity(), demo.logs.activity())
    pd.testing.assert_frame_equal(course.grades, demo.grades)
    pd.testing.assert_frame_equal(course.highlights.table, demo.highlights.table)
    pd.testing.assert_frame_equal(course.quizzes, demo.quizzes)
    for result in (demo, course):
        assert "simulated" in repr(result)
        assert "needs" not in repr(result)


def test_save_raises_when_directory_has_other_files(demo, tmp_path):
    (tmp_path / "scores.csv").touch()
    with pytest.raises(lw.InputError, match="holds other files"):
        demo.save(tmp_path)
    assert len([*tmp_path.iterdir()]) == 1


@pytest.mark.parametrize(
    "options", [{"students": 0}, {"effect": -1}, {"effect": np.nan}, {"key_topics": ["absent"]}]
)
def test_simulate_course_raises_when_option_is_invalid(recursion_slides, options):
    with pytest.raises(lw.InputError):
        lw.simulate_course(recursion_slides, **options)
