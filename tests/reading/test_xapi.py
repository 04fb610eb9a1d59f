"""The mapping of xAPI statements to events."""

import pandas as pd
import pytest

import lector_widgets as lw
from benchmarks.xapi import compute_pandas_activity, simulate_lines
from tests.reading.json_fixtures import (
    SITE,
    VIDEO,
    create_activity,
    create_bookroll_statement,
    create_statement,
    format_time,
    list_events,
    read_without_warnings,
    write_lines,
)

BOOK = f"{SITE}/mod/book/view.php?id=7"
COURSE = create_activity(f"{SITE}/course/view.php?id=2", "course", "Statistics")
BOOKROLL_KEYS = {
    **{"operationname": "operation_name", "contentsid": "contents_id", "pageno": "page_no"},
    **{"description": "description", "devicecode": "device_code", "markercolor": "marker_color"},
    "markerposition": "marker_position",
}


def view_chapter(second, chapter_id):
    chapter = create_activity(f"{BOOK}&chapterid={chapter_id}", "chapter", "A chapter")
    return create_statement(
        second, target=chapter, parents=[create_activity(BOOK, "book", "Notes")]
    )


def assert_same_as_csv(table, directory):
    table.to_csv(directory / "log.csv", index=False)
    statements = [
        create_bookroll_statement(
            row["userid"],
            row["eventtime"].replace(" ", "T"),
            **{key: row[heading] for heading, key in BOOKROLL_KEYS.items() if heading in row},
        )
        | {"id": f"statement-{index}"}
        for index, row in enumerate(table.to_dict("records"))
    ]
    expected = read_without_warnings(directory / "log.csv")
    actual = read_without_warnings(
        write_lines(directory / "log.jsonl", statements + statements[:3])
    )
    pd.testing.assert_frame_equal(actual.events, expected.events)
    pd.testing.assert_frame_equal(actual.activity(), expected.activity())
    pd.testing.assert_frame_equal(actual.reading_time(), expected.reading_time())
    return actual


def test_bookroll_statements_equal_the_csv(tmp_path):
    rows = [
        *[("OPEN", 1, "NULL", 0), ("NEXT", 1, "NULL", 10), ("NEXT", 1, "NULL", 10)],
        *[("PREV", 2, "", 10), ("NEXT", 1, "NULL", 10), ("ADD MARKER", 2, "", 20)],
        *[("NULL", 2, "", 25), ("PAGE_JUMP", 2, "6", 30), ("CLOSE", 7, "", 70)],
    ]
    table = pd.DataFrame(rows, columns=["operationname", "pageno", "description", "second"])
    times = table.pop("second").map(format_time)
    table = table.assign(userid="s1", contentsid="b1", devicecode="PC", eventtime=times)
    assert len(assert_same_as_csv(table, tmp_path).events) == 7


def test_real_bookroll_log_as_statements_equals_the_csv(tmp_path, real_data):
    path = max((real_data / "logs/icce2018").glob("*.csv"), key=lambda file: file.stat().st_size)
    table = pd.read_csv(path, dtype=str, keep_default_na=False, nrows=8000)
    assert len(assert_same_as_csv(table, tmp_path).events) > 7000


def test_book_chapters_are_numbered_across_files(tmp_path):
    write_lines(tmp_path / "1.jsonl", [view_chapter(0, 31), view_chapter(20, 104)])
    write_lines(tmp_path / "2.jsonl", [view_chapter(50, 40), create_statement(90, target=COURSE)])
    logs = lw.read_logs(tmp_path)
    assert list_events(logs, "operation", "material", "page") == [
        *[("VIEW", BOOK, 1), ("VIEW", BOOK, 3), ("VIEW", BOOK, 2)],
        ("Course viewed", COURSE["id"], None),
    ]
    assert logs.materials.set_index("material").loc[BOOK, "name"] == "Notes"
    assert logs.reading_time()["seconds"].sum() == 90


def test_posts_and_profiles_keep_only_their_context(tmp_path):
    forum = create_activity(f"{SITE}/mod/forum/view.php?id=9", "forum", "Questions")
    post = create_activity(f"{SITE}/mod/forum/discuss.php?d=1", "discussion", "I am ill")
    profile = create_activity(f"{SITE}/user/view.php?id=5", "page", "Ann Lee")
    file = create_activity(f"{SITE}/mod/resource/view.php?id=3", "module", "Lecture 1")
    statements = [
        create_statement(0, "created", post, parents=[forum, COURSE]),
        create_statement(1, target=profile, parents=[COURSE]),
        create_statement(2, target=file),
        create_statement(3, target=create_activity("https://x.example/a.pdf#page=4")),
    ]
    logs = lw.read_logs(write_lines(tmp_path / "log.jsonl", statements))
    assert list_events(logs, "operation", "material", "page") == [
        *[("Discussion created", forum["id"], None), ("Page viewed", COURSE["id"], None)],
        *[("OPEN", file["id"], None), ("VIEW", "https://x.example/a.pdf", 4)],
    ]
    assert set(logs.materials["name"].dropna()) == {"Questions", "Statistics", "Lecture 1"}


def test_video_statements_become_time_on_pages(tmp_path):
    def create_video_statement(second, verb, **positions):
        values = {f"{VIDEO}/extensions/{k.replace('_', '-')}": v for k, v in positions.items()}
        video = create_activity("urn:v1", "video")
        return create_statement(
            second, f"{VIDEO}/verbs/{verb}", video, result={"extensions": values}
        )

    statements = [
        create_video_statement(0, "played", time=0),
        create_video_statement(10, "seeked", time_from=10, time_to="70.0"),
        create_video_statement(40, "paused", time=100),
    ]
    logs = lw.read_logs(write_lines(tmp_path / "log.jsonl", statements))
    assert list_events(logs, "operation") == [("PLAY",), ("SEEK",), ("PAUSE",)]
    seconds = logs.with_timed_pages({"urn:v1": [0, 60]}).reading_time()["seconds"]
    assert seconds.tolist() == [10, 30]


def test_voided_and_repeated_statements_are_left_out(tmp_path):
    reference = {"objectType": "StatementRef", "id": "AB"}
    statements = [create_statement(0, id="ab"), *[create_statement(1, id="cd")] * 2]
    statements += [create_statement(1, id="ef"), *[create_statement(2)] * 2]
    write_lines(tmp_path / "1.jsonl", statements)
    write_lines(tmp_path / "2.jsonl", [create_statement(9, "voided", reference, "admin")])
    logs = read_without_warnings(tmp_path)
    assert logs.events["time"].dt.second.tolist() == [1, 1, 2]
    assert "a voided statement: 1 row" in str(logs.quality)


def test_actors_are_identified_by_account_or_mailbox(tmp_path):
    actors = [
        {"mbox": "mailto:ann@example.edu", "name": "Ann Lee"},
        {"account": {"homePage": "https://a.example", "name": 12}},
        {"account": {"homePage": "http://a.example/", "name": "12"}},
        {"account": {"homePage": "https://b.example", "name": "12"}},
        {"objectType": "Group", "mbox": "mailto:team@example.edu"},
    ]
    statements = [create_statement(index, actor=actor) for index, actor in enumerate(actors)]
    logs = lw.read_logs(write_lines(tmp_path / "log.jsonl", statements))
    assert list(logs.students) == ["12@a.example", "12@b.example", "ann@example.edu"]
    assert logs.student_names.dropna().to_dict() == {"ann@example.edu": "Ann Lee"}


def test_stored_time_is_used_only_without_a_timestamp(tmp_path):
    statements = [
        create_statement(1, stored=format_time(50)),
        create_statement(0, timestamp=None, stored=format_time(7)),
        create_statement(0, timestamp=None),
    ]
    with pytest.warns(lw.InputWarning, match="no timestamp: 1 row"):
        logs = lw.read_logs(write_lines(tmp_path / "log.jsonl", statements))
    assert logs.events["time"].dt.second.tolist() == [1, 7]


def test_benchmark_script_agrees_with_activity(tmp_path):
    (tmp_path / "log.jsonl").write_text("".join(simulate_lines(600)))
    activity = lw.read_logs(tmp_path / "log.jsonl").activity()
    expected = compute_pandas_activity(str(tmp_path / "log.jsonl"))
    assert activity["PLAY"].to_dict() == expected[f"{VIDEO}/verbs/played"].to_dict()
    assert activity["Active days"].to_dict() == expected["days"].to_dict()


def test_samples_open_unedited(real_data):
    logs = lw.read_logs(real_data / "lms/xapi-video.jsonl.gz")
    assert (len(logs.events), len(logs.students), len(logs.materials)) == (6000, 1130, 10)
    with pytest.warns(lw.InputWarning, match="no timestamp: 1 row"):
        assert lw.read_logs(real_data / "lms/xapi-moodle-book.json").events.empty
