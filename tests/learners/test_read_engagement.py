"""Reading events from PEEK files and long-format tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.errors import InputError
from lector_widgets.learners.read import as_events

PEEK = """\
7,1,2,0.0,40,11.0,0.3,12.0,0.1,1
7,1,1,0.0,40,12.0,0.2,-1.0,0.0,0
7,2,1,5.0,9,-1,0,13,0.5,1
7,1,3,8.0,40,-1,0,-1,0,1
"""


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "events.csv").write_text(text, "utf-8")
        return lw.read_engagement(tmp_path / "events.csv", **options)

    return write_and_read


def list_topic_coverage(events):
    return [
        [
            (events.names[topic], coverage)
            for topic, coverage in zip(*row, strict=True)
            if topic >= 0
        ]
        for row in zip(events.topics, events.coverage, strict=True)
    ]


@pytest.mark.parametrize(
    "text", [PEEK, "\n" + PEEK.replace("\n", ",\r\n"), PEEK.replace(",", ";").replace(".", ",")]
)
def test_read_engagement_parses_peek(read_text, text):
    events = read_text(text)
    assert events.table.to_dict("list") == {
        "student": ["40", "40", "9", "40"],
        "material": ["7/1", "7/1", "7/2", "7/1"],
        "page": [2, 1, 1, 3],
        "time": [0, 0, 5, 8],
        "engaged": [True, False, True, True],
        "new_visit": [True, False, True, True],
    }
    assert list_topic_coverage(events) == [
        [("11", 0.3), ("12", 0.1)],
        [("12", 0.2)],
        [("13", 0.5)],
        [],
    ]
    assert events.topics[2, 1] == -1
    assert (
        repr(events) == "<Events: 4 events by 2 students in 2 materials, on 3 topics, 75% engaged>"
    )


def test_read_engagement_parses_peek_dataframe(read_text, tmp_path):
    events = read_text(PEEK)
    from_frame = as_events(pd.read_csv(tmp_path / "events.csv", header=None))
    pd.testing.assert_frame_equal(from_frame.tidy(), events.tidy())
    assert as_events(events) is events


def test_topic_names_are_unique_and_fall_back_to_ids(read_text):
    events = read_text(PEEK, topic_names={11: "Tree", 12: "Tree", 99: "Heap"})
    assert events.names == ["Tree (11)", "Tree (12)", "13"]
    assert events.notes == ("Ids stand in for the names of 1 topic.",)
    with pytest.raises(InputError, match="names none"):
        read_text(PEEK, topic_names={99: "Heap"})


def test_non_adjacent_rows_form_one_event(read_text):
    events = read_text(
        "User,Timestamp,Concept,Weight,Label\n"
        "007,0,木,0.3,yes\nbob,0,木,0.1,no\n007,0,null,0.2,yes\n007,0,木,0.4,yes\n"
        "007,1800,,,no\n007,3601,木,0.5,TRUE\n"
    )
    assert list_topic_coverage(events) == [
        [("木", 0.3), ("null", 0.2)],
        *([("木", 0.1)], [("木", 0.4)], [], [("木", 0.5)]),
    ]
    assert events.students == ["007", "bob"]
    assert events.table["new_visit"].tolist() == [True, True, False, False, True]
    assert len(events.notes) == 2


def test_numbered_topics_get_default_coverage(read_text):
    events = read_text("student,time,engaged,topic_1,topic_2\nann,0,1,a,b\nann,0,1,b,\n")
    assert list_topic_coverage(events) == [[("a", 0.2), ("b", 0.2)], [("b", 0.2)]]
    assert "no column of coverage" in events.notes[-1]


@pytest.mark.parametrize(
    ("header", "time"),
    [
        ("time", "1712534400"),
        ("time", "1712534400000"),
        ("time", "2024-04-08T09:00:00+09:00"),
        ("date", "2024/4/8"),
        ("date,time", "2024-04-08,00:00:00"),
    ],
)
def test_time_formats_parse_to_seconds(read_text, header, time):
    assert read_text(f"student,engaged,{header}\nann,1,{time}\n").table["time"][0] == 1712534400


def test_ambiguous_dates_require_date_order(read_text):
    text = "student,engaged,time\nann,1,08/04/2024 00:00\n"
    with pytest.raises(InputError, match="date_order"):
        read_text(text)
    assert read_text(text, date_order="dmy").table["time"][0] == 1712534400


def test_rows_keep_source_order(read_text):
    events = read_text("student,time,engaged\na,9,1\nb,1,1\na,3,0\n")
    assert events.table["time"].tolist() == [9, 1, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PEEK.replace("0.0,0\n", "0.0,2\n"), "line 2: 'engaged' is '2'"),
        (PEEK.replace("0.5", "inf"), "line 3: 'coverage 2' is 'inf'"),
        (PEEK.replace("5.0", "nan"), "line 3: 'time' is 'nan'"),
        (PEEK + "7,1,3,8.0,40\n", "line 5: 'engaged' is blank"),
        ("1,2,3\n", "no header, and 3 columns"),
        ("student,time,engaged\n", "no rows"),
        ("student,time\na,1\n", "no 'engaged' column"),
        ("student,time,engaged\n,1,1\n", "line 2: 'student' is blank"),
        ("student,time,engaged\na,2024-04-08,1\na,5,1\n", "line 3: 'time' is '5'"),
        ("student,time,engaged,topic\n" + "".join(f"a,0,1,{n}\n" for n in range(21)), "line 22"),
    ],
)
def test_read_engagement_raises_for_invalid_table(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_excel_dates_and_unused_columns_are_reported(read_text):
    with pytest.raises(InputError, match="Excel"):
        read_text("student,time,engaged\nann,45400.5,1\n")
    events = read_text("student,time,engaged,tags\nann,0,1,heap\n")
    assert events.notes[0] == "No topics were found; 'tags' went unused."


def test_select_filters_by_student_and_material(read_text):
    events = read_text(PEEK)
    assert list_topic_coverage(events.select(students=9)) == [[("13", 0.5)]]
    assert events.select(materials=["7/1"]).students == ["40"]
    assert repr(events.select(students=[])).startswith("<Events: 0 events by 0 students")
    with pytest.raises(InputError, match="no student 'zed'"):
        events.select(students="zed")


def test_html_repr_escapes_topic_names(read_text):
    assert "&lt;b&gt;x" in read_text(PEEK, topic_names={11: "<b>x"})._repr_html_()


@given(
    st.lists(
        st.tuples(
            st.sampled_from("ab"), st.booleans(), st.lists(st.sampled_from("xyz"), unique=True)
        ),
        min_size=1,
    )
)
def test_long_format_round_trips(rows):
    table = pd.DataFrame(
        [(student, 0, label, *[*topics, None, None, None][:3]) for student, label, topics in rows],
        columns=["student", "time", "engaged", "topic_1", "topic_2", "topic_3"],
    )
    events = lw.read_engagement(table)
    reloaded = lw.read_engagement(events.tidy())
    pd.testing.assert_frame_equal(reloaded.table, events.table)
    assert list_topic_coverage(reloaded) == [[(topic, 0.2) for topic in row[2]] for row in rows]


def test_read_engagement_parses_real_peek_files(real_data):
    directory = real_data / "engagement"
    raw = np.loadtxt(directory / "peek-sample.csv", delimiter=",")
    events = lw.read_engagement(directory / "peek-sample.csv")
    np.testing.assert_array_equal(np.array(events.names, float)[events.topics], raw[:, 5:15:2])
    np.testing.assert_array_equal(events.coverage, raw[:, 6:15:2])
    with_titles = lw.read_engagement(
        directory / "peek-sample.csv", topic_names=directory / "peek-topics.csv"
    )
    assert not with_titles.notes
    labels = lw.read_engagement(directory / "peek-labels-only.csv")
    assert labels.table["engaged"].tolist() == list(
        pd.read_csv(directory / "peek-labels-only.csv").label
    )
    assert (labels.topics == -1).all()
