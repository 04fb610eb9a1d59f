import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

import lector_widgets as lw
from tests.reading.log_fixtures import get_rows, patch_size_limits
from tests.reading.opening_fixtures import OPENINGS, create_openings


@pytest.fixture(scope="module")
def logs():
    return lw.read_logs(OPENINGS)


def create_random_log(seed, row_count=150):
    """Return four weeks of events, in which later weeks add materials and operations."""
    rng = np.random.default_rng(seed)
    minutes = np.sort(rng.integers(0, 28 * 24 * 60, row_count))
    weeks = minutes // (7 * 24 * 60)
    return pd.DataFrame(
        {
            "student": rng.choice(list("abcdef"), row_count),
            "material": [f"m{rng.integers(week + 2)}" for week in weeks],
            "operation": [rng.choice(["open", "open", f"quiz{week}"]) for week in weeks],
            "time": pd.Timestamp("2024-04-08") + pd.to_timedelta(minutes, "min"),
        }
    )


def test_activity_matches_hand_worked_values(logs):
    assert logs.activity().to_dict("list") == {
        "Open events": [4, 2, 1],
        "Sessions": [3, 2, 1],
        "Active days": [2, 2, 1],
        "Active weeks": [2, 2, 1],
        "Materials opened": [2, 2, 1],
        "Days idle": [10, 1, 0],
        "Mean days to open": [0, 3.5, pytest.approx(28 / 3)],
        "Days to open: A": [0, 1.5, 18],
        "Days to open: B": [0, 9, 10],
        "Days to open: C": [0, 0, 0],
    }


def test_inactive_student_is_idle_and_late_throughout(logs):
    table = logs.until(1).activity()
    assert table.loc["cy"].to_dict() == table.attrs["inactive_row"]
    assert table.attrs["inactive_row"] == {
        **dict.fromkeys(
            ["Open events", "Sessions", "Active days", "Active weeks", "Materials opened"], 0
        ),
        **dict.fromkeys(["Days idle", "Mean days to open", "Days to open: A"], 6.5),
    }
    assert logs.activity(lectures=2)["Days idle"].tolist() == [5.5, 7, 7]


def test_lateness_columns_distinguish_materials_with_one_name():
    table = OPENINGS.assign(name=OPENINGS["material"].map({"A": "Notes", "B": "Notes", "C": "Lab"}))
    labels = lw.read_logs(table).activity().columns[-3:].str.removeprefix("Days to open: ")
    assert labels.tolist() == ["Notes (A)", "Notes (B)", "Lab"]


@pytest.mark.parametrize("seed", range(4))
def test_activity_is_independent_of_later_events_partitions_and_selected_students(seed):
    table = create_random_log(seed)
    logs = lw.read_logs(table).with_students(list("abcdefg"))
    expected = logs.until(2).activity()
    earlier = lw.read_logs(table[table["time"] < "2024-04-22"]).with_students(list("abcdefg"))
    with patch_size_limits(40, 40):
        partitioned = lw.read_logs(table).with_students("g").until(2).activity()
    for actual in earlier.until(2).activity(), logs.activity(lectures=[1, 2]), partitioned:
        pd.testing.assert_frame_equal(actual, expected)
    selected = logs.until(2).activity(students=["b", "g"])
    pd.testing.assert_frame_equal(selected, expected.loc[["b", "g"]])
    delays = expected.filter(regex="Days idle|to open")
    assert (delays.loc["g"] == delays.max()).all()
    assert sum(len(logs.select(lectures=week)) for week in logs.weeks["week"]) == len(logs)


def test_weeks_start_on_monday_of_first_regular_week():
    rows = [f"{student} A 04-{day} 10:00" for student in "abc" for day in (10, 17)]
    logs = lw.read_logs(create_openings("teacher A 03-01 10:00", *rows))
    assert get_rows(logs.weeks) == [
        (1, pd.Timestamp("2024-04-08"), pd.Timestamp("2024-04-15")),
        (2, pd.Timestamp("2024-04-15"), pd.Timestamp("2024-04-22")),
    ]
    assert logs.lectures is None
    assert logs.until(1).cutoff == pd.Timestamp("2024-04-15")
    assert logs.until(1).weeks["week"].tolist() == [1]
    assert len(logs.select(lectures=1)) == len(logs.until(1)) == 4
    assert len(logs.select(lectures=2).without_students(["a", "b", "c"]).until(1)) == 0
    with pytest.raises(lw.InputError, match="There is no week 3"):
        logs.until(3)


def test_weeks_start_on_day_of_first_lecture():
    lectures = pd.DataFrame(
        {"lecture": [1], "start": "2024-04-10 00:00", "end": "2024-04-10 01:00"}
    )
    logs = lw.read_logs(OPENINGS, lectures=lectures)
    assert logs.weeks["start"].dt.strftime("%m-%d").tolist() == ["04-10", "04-17", "04-24"]
    assert logs.activity(students="ann")["Active weeks"].item() == 2


def test_weeks_start_at_local_midnight_across_daylight_saving():
    table = create_openings("a A 03-25 00:30", "a A 03-31 23:30", "a A 04-01 00:30")
    logs = lw.read_logs(table, timezone="Europe/Dublin")
    assert logs.weeks["start"].dt.strftime("%d %H%z").tolist() == ["25 00+0000", "01 00+0100"]
    assert len(logs.until(1)) == 2


def test_activity_predicts_failure_in_real_moodle_course(real_data):
    directory = real_data / "lms" / "moodle-tudublin"
    logs = lw.read_logs(directory, year=2018)
    assert logs.weeks["start"][0] == pd.Timestamp("2018-01-22")
    scores = pd.read_csv(directory / "grades.csv", index_col="StudentId")["Overall"]
    features = logs.until(4).activity().loc[scores.index]
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=5, random_state=0)
    aucs = cross_val_score(lw.RiskModel(), features, scores < 40, cv=folds, scoring="roc_auc")
    assert aucs.mean() > 0.75
