import pandas as pd
import pytest

import lector_widgets as lw
from tests.reading.log_fixtures import create_log, get_rows


def create_logs(**page_counts):
    """Return logs in which each student advances the given number of pages, one per minute."""
    events = [
        f"{student} A {'NEXT' if index < page_count else 'CLOSE'} {index + 1} 10:{index:02}:30"
        for student, page_count in page_counts.items()
        for index in range(page_count + 1)
    ]
    return lw.read_logs(create_log(*events))


LOGS = create_logs(ann=50, bob=0, cy=20, di=2, ed=54, flo=22)


@pytest.mark.parametrize("seed", range(3))
def test_types_are_ordered_by_reading_time(seed):
    types = lw.student_types(LOGS, random_state=seed)
    assert types.members.to_dict() == dict(zip(LOGS.students, "CABACB", strict=True))
    assert get_rows(types.table.reset_index()) == [
        ("A", 2, 1, 1),
        ("B", 2, 21, 21),
        ("C", 2, 52, 52),
    ]


def test_assign_gives_new_students_nearest_type():
    types = lw.student_types(LOGS)
    assert types.assign(create_logs(gus=48, hal=59, ivy=19)).tolist() == ["C", "C", "B"]
    pd.testing.assert_series_equal(types.assign(LOGS), types.members)


def test_types_use_reading_time_when_there_are_no_jumps():
    types = lw.student_types(LOGS, min_seconds=600)
    assert types.students["jumps"].sum() == 0
    assert types.members.tolist() == [*"CABACB"]


def test_student_types_raises_for_too_few_students_or_wrong_type():
    with pytest.raises(lw.InputError, match="these logs have 2"):
        lw.student_types(create_logs(ann=3, bob=3, cy=9))
    with pytest.raises(lw.InputError, match="not a DataFrame"):
        lw.student_types(LOGS.jumps())


def test_repr_and_chart_show_types():
    types = lw.student_types(LOGS)
    assert repr(types) == "<StudentTypes: 6 students by reading time and jumps: 2 A, 2 B, 2 C>"
    assert "52.00" in types._repr_html_()
    (points,) = lw.chart(types, name_students=True).altair.to_dict()["datasets"].values()
    assert points[0] == {"student": "ann", "minutes": 50, "jumps": 50, "type": "C"}
