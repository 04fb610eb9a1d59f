import pandas as pd
import pytest

import lector_widgets as lw
from tests.risk.opening_fixtures import (
    extract_fruit_topics,
    read_mixed_logs,
    read_openings,
    simulate_openings,
)
from tests.widgets.widget_requests import send_request

ROWS = [
    *((student, "A", 1.5) for student in ("ann", "bob", "cy")),
    ("di", "Forum", 2.5),  # active in week 1, without opening A
    ("ann", "B", 3.5),  # before the class uses B
    *((student, "B", 8.5) for student in ("bob", "cy", "di")),
    ("bob", "A", 9.5),  # a later opening outside a week of use
    ("di", "A", 15.5),
    ("ed", "C", 16.5),  # too few students open C
]


@pytest.fixture(scope="module")
def topics():
    return extract_fruit_topics()


def list_events(events):
    weeks = (events.table["time"] - pd.Timestamp("2024-04-08").timestamp()) / (7 * 86_400)
    table = events.table.assign(week=weeks)[["week", "material", "student", "engaged"]]
    return list(table.itertuples(index=False, name=None))


def test_weekly_events_match_manual_calculation(topics):
    events = lw.engagement(read_openings(ROWS), topics)
    assert list_events(events) == [
        *((1, "A", student, True) for student in ("ann", "bob", "cy")),
        (1, "A", "di", False),
        (2, "A", "di", False),
        *((2, "B", student, True) for student in ("ann", "bob", "cy", "di")),
        (3, "A", "di", True),
        (3, "A", "ed", False),
        (3, "B", "ed", False),
    ]
    assert set(events.table["page"]) == {0}
    assert {"Apples", "banana"} == set(events.tidy().query("material == 'A'")["topic"])
    assert "engaged if they opened it" in events.notes[0]
    assert events.notes[1].startswith("2 openings left out")


def test_selecting_students_does_not_change_their_events(topics):
    events = lw.engagement(read_openings(ROWS), topics, students="di", materials="A")
    assert list_events(events) == [
        (1, "A", "di", False),
        (2, "A", "di", False),
        (3, "A", "di", True),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_events_do_not_depend_on_later_activity(topics, seed):
    rows, _ = simulate_openings(seed, 20)
    all_events = list_events(lw.engagement(read_openings(rows), topics))
    early_logs = read_openings([row for row in rows if row[2] < 13.999])
    assert list_events(lw.engagement(early_logs, topics)) == [
        event for event in all_events if event[0] <= 2
    ]


def test_engagement_raises_when_too_few_students_open_a_deck(topics):
    with pytest.raises(lw.InputError, match="at least 3 students"):
        lw.engagement(read_openings(ROWS[:2]), topics)


def test_models_recommend_whole_materials(topics, tmp_path):
    events = lw.engagement(read_openings(ROWS), topics)
    lw.TrueLearn().fit(events).save(tmp_path / "model")
    table = lw.TrueLearn.load(tmp_path / "model").recommend("ed").set_index("material")
    assert table["page"].to_dict() == {"A": 0, "B": 0, "C": 0}
    assert table.loc["A", "reason"].endswith("You have not opened it.")
    events = lw.engagement(read_openings(simulate_openings()[0]), topics)
    predictions = lw.EngagementModel().fit(events).replay(events)
    is_engaged = events.table["engaged"].to_numpy()
    assert predictions[is_engaged].mean() > predictions[~is_engaged].mean()


def test_unopened_material_does_not_raise_interest(topics):
    model = lw.TrueLearn().fit(lw.engagement(read_openings(ROWS), topics))
    before = model.state("ed")
    assert (before["events"] == 0).all()
    assert before["interest"].max() < model.state("ann")["interest"].min()
    assert not model.recommend("ed")["reason"].str.contains("your interest").any()
    model.update("ed", {"banana": 0.2}, False, material="A", page=0)
    pd.testing.assert_frame_equal(model.state("ed"), before)


def test_tidy_table_keeps_whole_materials(topics, tmp_path):
    events = lw.engagement(read_openings(ROWS), topics)
    events.tidy().to_csv(tmp_path / "events.csv", index=False)
    restored = lw.read_engagement(tmp_path / "events.csv")
    assert restored.whole_materials == set(events.table["material"])
    assert lw.TrueLearn().replay(restored) == pytest.approx(lw.TrueLearn().replay(events))
    assert (lw.TrueLearn().fit(restored).state("ed")["events"] == 0).all()


def test_view_of_mixed_log_has_pages_whole_materials_and_names(topics, tmp_path):
    view = lw.LearnerView(lw.engagement(read_mixed_logs(tmp_path), topics), student="11")
    assert view._student_names["11"] == "Ann Lee"
    expected = [["B", 1, True], ["B", 2, True], ["A", None, True]]
    assert send_request(view, "history", 0)["events"] == expected
    pages = send_request(view, "suggestions", 3, {}, view.balance)["pages"]
    assert {(page["material"], page["page"], page["is_whole"]) for page in pages} == {
        ("A", 1, True),
        ("B", 1, False),
        ("B", 2, False),
        ("C", 1, True),
    }
