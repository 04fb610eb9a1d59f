"""Moodle's log report and log store table."""

import random
from datetime import datetime, timedelta

import pandas as pd
import pytest

import lector_widgets as lw
from tests.reading.moodle_fixtures import (
    HEADER,
    make_chapter_view,
    make_course_view,
    make_file_view,
    make_row,
    write_rows,
)

TIME = "2024-04-08 10:00"
ROWS = [
    make_file_view("25/04/24, 10:05", 12, "Ken Ito", 6, "Q &amp; A"),
    make_course_view("25/04/24, 10:04", 12, "Ken Ito"),
    make_file_view("9/04/24, 09:00"),
    make_file_view("9/04/24, 09:00"),
    make_row("8/04/24, 09:31", 11, "Ann Lee", "Wiki: W", "searched for 'secret'", event="Gesucht"),
    make_course_view("8/04/24, 09:30"),
]
EXPECTED = [
    ("11", "Course: Biology", "Course viewed", datetime(2024, 4, 8, 9, 30)),
    ("11", "Wiki: W", "Wiki: Gesucht", datetime(2024, 4, 8, 9, 31)),
    *[("11", "module 5", "OPEN", datetime(2024, 4, 9, 9))] * 2,
    ("12", "Course: Biology", "Course viewed", datetime(2024, 4, 25, 10, 4)),
    ("12", "module 6", "OPEN", datetime(2024, 4, 25, 10, 5)),
]
FINNISH = [
    "Aika",
    "Nimi",
    "Kohde",
    "Konteksti",
    "Komponentti",
    "Tapahtuma",
    "Kuvaus",
    "Lähde",
    "IP",
]


@pytest.fixture
def read_rows(tmp_path):
    def read(rows, header=HEADER, name="log.csv", **options):
        return lw.read_logs(write_rows(tmp_path / name, rows, header), **options)

    return read


def list_events(logs, columns=("student", "material", "operation", "time")):
    return list(logs.events[list(columns)].itertuples(index=False, name=None))


def list_times(logs):
    return sorted(logs.events["time"])


def test_report_gives_events_names_and_titles(read_rows):
    logs = read_rows(ROWS)
    assert list_events(logs) == EXPECTED
    assert logs.student_names.to_dict() == {"11": "Ann Lee", "12": "Ken Ito"}
    assert logs.materials.set_index("material").loc["module 6", "name"] == "File: Q & A"
    assert not any(text in logs.events.to_csv() for text in ("192.0.2", "secret"))


@pytest.mark.parametrize("seed", range(8))
def test_columns_are_detected_in_any_language_and_order(read_rows, seed):
    order = random.Random(seed).sample(range(10), 10) if seed else range(10)
    rows = [["Kurssi", *FINNISH], *(["BIO", *row] for row in ROWS)]
    header, *body = ([row[i] for i in order if i or seed % 2] for row in rows)
    logs = read_rows(body, header)
    assert list_events(logs) == EXPECTED
    assert logs.student_names.to_dict() == {"11": "Ann Lee", "12": "Ken Ito"}


def test_workbook_dataframe_and_titled_file_give_the_same_events(tmp_path):
    table = pd.DataFrame(ROWS, columns=FINNISH)
    table.to_excel(tmp_path / "log.xlsx", index=False)
    titled = write_rows(tmp_path / "log.csv", [[], FINNISH, *ROWS], ["Biology, logs"], ";")
    for source in table, tmp_path / "log.xlsx", titled:
        assert list_events(lw.read_logs(source)) == EXPECTED


def test_row_without_id_takes_the_id_of_its_name(read_rows):
    rows = [make_file_view(TIME, *user) for user in [(1, "Ann Lee"), (2, "Bo Li"), (3, "Bo Li")]]
    for name in "Ann Lee", "Bo Li", "Mia Roy", "-":
        rows.append(make_row(TIME, None, name, "Turnitin: Essay", "User viewed their inbox"))
    with pytest.warns(lw.InputWarning, match="several users share: 1 row") as caught:
        logs = read_rows(rows)
    assert "recorded no user: 1 row" in str(caught[0].message)
    assert logs.events["student"].tolist() == ["1", "1", "2", "3", "Mia Roy"]


def test_actions_of_staff_and_system_are_not_the_students(read_rows):
    review = "has had their attempt with id '4' reviewed by the user with id '{}' for the quiz with"
    grading = "has graded the submission '8' for the user with id '11' for the assignment with"
    rows = [
        make_row(TIME, 11, "Ann Lee", "Quiz: Q", review.format(11)),
        make_row(TIME, 11, "Tom Staff", "Quiz: Q", review.format(2), affected="Ann Lee"),
        make_row(TIME, 2, "Tom Staff", "Assignment: A", grading, affected="Ann Lee"),
        make_row(TIME, 11, "Admin", "Course: B", "completed the course with id '3'"),
        make_row(TIME, 11, "Ann Lee", "Course: B", "updated the grade with id '1'", origin="cli"),
        make_row(TIME, -1, "-", "Course: B", "updated the grade with id '1'"),
        make_file_view(TIME, 11, "Tom Staff als Ann Lee"),
    ]
    logs = read_rows(rows)
    expected = [("11", "Quiz attempt reviewed"), ("2", "Assignment submission graded")]
    assert list_events(logs, ["student", "operation"]) == expected
    assert logs.student_names.to_dict() == {"11": "Ann Lee", "2": "Tom Staff"}
    assert "2 of 7 rows kept" in str(logs.quality)


def test_profile_context_does_not_name_a_material(read_rows):
    row = make_row(TIME, 11, "Ann Lee", "User: Bo Li", "viewed a blog", affected="Bo Li")
    assert "Bo Li" not in read_rows([row]).materials.to_csv()


def test_chapters_are_numbered_across_files(tmp_path):
    first = [make_chapter_view("2024-04-08 10:02", 47), make_chapter_view(TIME, 40)]
    second = [
        make_chapter_view("2024-04-15 10:01", 43, 10),
        make_chapter_view("2024-04-15 10:00", 42),
    ]
    logs = lw.read_logs(
        [write_rows(tmp_path / "a.csv", first), write_rows(tmp_path / "b.csv", second)]
    )
    expected = [("module 9", 1), ("module 9", 3), ("module 9", 2), ("module 10", 1)]
    assert list_events(logs, ["material", "page"]) == expected
    assert logs.reading_time()["seconds"].sum() == 120 + 60


def test_site_wide_export_asks_for_the_course(read_rows):
    rows = [[course, *row] for course, row in zip("AABBB-", ROWS, strict=True)]
    with pytest.raises(lw.SettingError) as error:
        read_rows(rows, ["Course", *HEADER])
    assert (error.value.setting, error.value.choices) == ("course", ["B", "A"])
    assert list_events(read_rows(rows, ["Course", *HEADER], course="A")) == EXPECTED[4:]


def test_malformed_row_is_counted_and_header_alone_is_refused(read_rows):
    with pytest.warns(lw.InputWarning, match="line 8"):
        assert list_events(read_rows([*ROWS, [*ROWS[0], "surplus"]])) == EXPECTED
    with pytest.raises(lw.InputError, match="no events"):
        read_rows([])


@pytest.mark.parametrize(
    "text",
    [
        *("11 May, 21:44", "May 11, 9:44 PM", "11. Mai, 21:44", "11 de mayo, 21:44"),
        *("05月 11日 21:44", "18年 05月 11日 21:44", "11 May 2018, 9:44:00 PM"),
    ],
)
def test_date_spellings(read_rows, text):
    assert list_times(read_rows([make_file_view(text)], year=2018)) == [
        datetime(2018, 5, 11, 21, 44)
    ]


@pytest.mark.parametrize("pattern", ["%d/%m/%y, %H:%M:%S", "%m/%d/%y, %H:%M:%S", "%y/%m/%d %T"])
def test_date_order_follows_from_the_rows(read_rows, pattern):
    times = [datetime(2011, 3, day, 9, 5, day) for day in (2, 5, 9)]
    assert list_times(read_rows([make_file_view(f"{t:{pattern}}") for t in times[::-1]])) == times


def test_date_order_of_one_day_is_asked(read_rows):
    with pytest.raises(lw.SettingError, match="date_order"):
        read_rows([make_file_view("5/03/18, 15:00")])


def test_date_order_of_one_day_follows_from_another_file(tmp_path):
    first = write_rows(
        tmp_path / "a.csv", [make_file_view("5/05/24, 15:00"), make_file_view("1/05/24, 15:00")]
    )
    logs = lw.read_logs([first, write_rows(tmp_path / "b.csv", ROWS)])
    assert list_times(logs)[-2:] == [datetime(2024, 5, 1, 15), datetime(2024, 5, 5, 15)]


def test_spreadsheet_formatting_changes_no_event(read_rows):
    rows = [[*row[:6], row[6].replace(" ", "\xa0"), *row[7:]] for row in ROWS]
    assert list_events(read_rows(rows, FINNISH)) == EXPECTED
    header = ["eventname", "userid", "contextinstanceid", "timecreated"]
    row = [r"\mod_url\event\course_module_viewed", "1,100", "5,000", "1,712,570,400"]
    expected = [("1100", "module 5000", "OPEN", datetime(2024, 4, 8, 10))]
    assert list_events(read_rows([row], header)) == expected


def test_year_is_asked_unless_the_download_date_settles_it(read_rows):
    rows = [make_file_view("9 Jan, 10:00"), make_file_view("20 Dec, 10:00")]
    with pytest.raises(lw.SettingError) as error:
        read_rows(rows, name="logs_BIO_20250601-1005.csv")
    assert error.value.setting == "year"
    times = list_times(read_rows(rows, name="logs_BIO_20250109-1005.csv"))
    assert times == [datetime(2024, 12, 20, 10), datetime(2025, 1, 9, 10)]


def test_leap_day_rejects_a_wrong_year(read_rows):
    with pytest.raises(lw.SettingError, match="29 February in 2023"):
        read_rows([make_file_view("29 Feb, 10:00")], year=2023)


@pytest.mark.parametrize("layout", ["newest first", "oldest first", "by user", "shuffled", "files"])
@pytest.mark.parametrize("start", [datetime(2023, 10, 2), datetime(2024, 1, 22)])
def test_years_are_restored_in_any_row_order(tmp_path, layout, start):
    generator = random.Random(0)
    times = sorted(start + timedelta(hours=generator.randrange(24 * 170)) for _ in range(150))
    rows = [
        make_file_view(f"{t:%d %b, %H:%M}", i % 5 + 1, f"U{i % 5}") for i, t in enumerate(times)
    ]
    parts = {
        "newest first": [rows[::-1]],
        "oldest first": [rows],
        "by user": [sorted(rows, key=lambda row: row[1])[::-1]],
        "shuffled": [generator.sample(rows, len(rows))],
        "files": [rows[:99:-1], rows[99::-1]],
    }[layout]
    paths = [write_rows(tmp_path / f"{index}.csv", part) for index, part in enumerate(parts)]
    assert list_times(lw.read_logs(paths, year=start.year)) == times


def test_year_is_that_of_the_term_and_not_of_its_preparation(read_rows):
    times = [datetime(2023, 12, 18), *(datetime(2024, 1, day) for day in range(1, 31))]
    rows = [make_file_view(f"{time:%d %b, %H:%M}") for time in times[::-1]]
    assert list_times(read_rows(rows, year=2024)) == times


def test_log_store_gives_the_operations_of_the_report(read_rows):
    header = [
        "eventname",
        "userid",
        "courseid",
        "contextinstanceid",
        "objectid",
        "timecreated",
        "realuserid",
    ]
    rows = [
        [r"\core\event\course_viewed", 11, 3, 3, "NULL", 1712570400, "NULL"],
        [r"\mod_resource\event\course_module_viewed", 11, 3, 5, 1, 1712570401, "NULL"],
        [r"\mod_book\event\chapter_viewed", 11, 3, 9, 40, 1712570402, "NULL"],
        [r"\mod_quiz\event\attempt_started", 11, 3, 7, 2, 1712570403, "NULL"],
        [r"\mod_quiz\event\attempt_started", 11, 3, 7, 2, 1712570404, 2],
        [r"\core\event\user_graded", -1, 3, 3, 2, 1712570405, "NULL"],
        [r"\core\event\user_loggedin", 11, 0, 0, 11, 1712570406, "NULL"],
    ]
    logs = read_rows(rows, header, timezone="Asia/Tokyo")
    assert list_events(logs, ["material", "operation"]) == [
        ("course 3", "Course viewed"),
        ("module 5", "OPEN"),
        ("module 9", "VIEW"),
        ("module 7", "Quiz attempt started"),
    ]
    assert f"{list_times(logs)[0]:%F %T}" == "2024-04-08 19:00:00"


def test_real_exports_open(real_data):
    logs = lw.read_logs(real_data / "lms/moodle-tudublin/activity.csv", year=2018)
    assert (len(logs.events), len(logs.students)) == (19_296, 113)
    assert set(logs.events["time"].dt.year) == {2018}
    with pytest.warns(lw.InputWarning, match="no user: 514 rows"):
        logs = lw.read_logs(real_data / "lms/moodle-edify.csv")
    assert (len(logs.events), list_times(logs)[0]) == (1578, datetime(2017, 10, 5, 9, 53))
