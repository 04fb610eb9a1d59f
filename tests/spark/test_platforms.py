import json
import random
from datetime import datetime, timedelta

import pandas as pd
import pytest
from pyspark.sql import functions

import lector_widgets as lw
from lector_widgets import spark as lector_spark
from lector_widgets.errors import SettingError
from tests.reading import moodle_fixtures
from tests.spark.test_logs import assert_matches_local

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")


def assert_activity_matches(logs, expected, **selectors):
    assert_matches_local(logs.activity(**selectors), expected.activity(**selectors).reset_index())


def assert_problems_match(logs, expected):
    assert logs.problems == expected.quality.left_out["problem"].value_counts().to_dict()


def simulate_visits(count=120):
    """Return (time, user id, item id), newest first. The log crosses the New Year."""
    generator, start = random.Random(0), datetime(2023, 12, 11)
    visits = [
        (start + timedelta(minutes=generator.randrange(50_000)), generator.randrange(11, 19), index)
        for index in generator.choices(range(1, 9), range(1, 9), k=count)
    ]
    return sorted(visits, reverse=True)


def test_moodle_report_matches_local_result(spark, tmp_path):
    rows = [
        moodle_fixtures.make_file_view(f"{time:%d %B, %H:%M}", user, f"N{user}", item, f"L{item}")
        for time, user, item in simulate_visits()
    ]
    rows += [
        moodle_fixtures.make_chapter_view("4 December, 10:05", 31),
        moodle_fixtures.make_chapter_view("4 December, 10:03", 35),
        moodle_fixtures.make_chapter_view("4 December, 10:03", 31),
        moodle_fixtures.make_row("4 December, 09:00", None, "N12", "Quiz: A", "Listed"),
        moodle_fixtures.make_row("4 December, 08:00", -1, "-", "Quiz: A", "ran", origin="cli"),
    ]
    path = moodle_fixtures.write_rows(tmp_path / "log.csv", rows)
    frame = spark.read.csv(str(path), header=True)
    with pytest.raises(SettingError, match="have no year"):
        lector_spark.read_logs(frame, partitions=1)
    shuffled = frame.withColumn("line", functions.monotonically_increasing_id()).repartition(2)
    logs = lector_spark.read_logs(shuffled, order="line", year=2023, partitions=2)
    expected = lw.read_logs(path, year=2023)
    assert_activity_matches(logs, expected)
    assert_activity_matches(logs, expected, lectures=[2, 3], materials=["module 1", "module 8"])
    assert_problems_match(logs, expected)
    (left_out,) = logs.left_out.collect()
    assert left_out.problem == "written by Moodle itself"
    assert "192.0.2.7" not in str(left_out)


def test_overlapping_log_stores_match_local_result(spark, write_csv):
    header = "eventname,userid,courseid,contextinstanceid,timecreated\n"
    lines = [
        f"\\mod_resource\\event\\course_module_viewed,{user},{2 + item % 2},{item},"
        f"{pd.Timestamp(time).timestamp():.0f}\n"
        for time, user, item in simulate_visits()
    ]
    paths = [write_csv(header + "".join(part)) for part in (lines[:80], lines[60:])]
    frames = [spark.read.csv(path, header=True) for path in paths]
    logs = lector_spark.read_logs(frames, course="2", partitions=2)
    expected = lw.read_logs(paths, course="2")
    assert_activity_matches(logs, expected)
    assert_problems_match(logs, expected)
    with pytest.raises(lw.InputError, match="needs pages"):
        logs.reading_time()


def test_canvas_page_views_match_local_result(spark, write_csv):
    lines = [
        f"r{index},{user},https://lms.example/courses/7/files/{item},Course,{time:%FT%T}Z\n"
        for index, (time, user, item) in enumerate(simulate_visits())
    ]
    header = "request_id,user_id,url,context_type,created_at\n"
    path = write_csv("".join([header, *lines, lines[0]]))
    frame = spark.read.csv(path, header=True)
    logs = lector_spark.read_logs(frame, timezone="Asia/Tokyo", partitions=2)
    assert_activity_matches(logs, lw.read_logs(path, timezone="Asia/Tokyo"))
    assert logs.problems == {"repeated row": 1}
    table = spark.read.csv(write_csv("student,material,operation,page,time\n"), header=True)
    with pytest.raises(lw.InputError, match="at index 1 is no platform's export"):
        lector_spark.read_logs([frame, table])


def test_table_without_pages_matches_local_result(spark, write_csv):
    lines = [f"{user},m{item},viewed,{time}\n" for time, user, item in simulate_visits()]
    # Only the last row has seconds, which makes the first row's copy a duplicate.
    lines += [lines[0], "11,m1,posted,2023-12-01 10:00:05\n"]
    path = write_csv("".join(["student,material,operation,time\n", *lines]))
    line = functions.monotonically_increasing_id()
    frame = spark.read.csv(path, header=True).withColumn("line", line).repartitionByRange(2, "line")
    logs = lector_spark.read_logs(frame, order="line", partitions=2)
    assert_activity_matches(logs, lw.read_logs(path))
    assert logs.problems == {"repeated row": 1}


@pytest.mark.parametrize("reader", ["text", "json"])
def test_xapi_statements_match_local_result(spark, tmp_path, reader):
    statements = [
        {
            "id": f"s{index}",
            "actor": {"mbox": f"mailto:u{user}@example.org"},
            "verb": {"id": "http://id.tincanapi.com/verb/viewed"},
            "object": {"id": f"https://lms.example/notes{item}.pdf"},
            "timestamp": f"{time:%FT%T}+09:00",
        }
        for index, (time, user, item) in enumerate(simulate_visits())
    ]
    voiding = {
        "id": "v",
        "verb": {"id": "http://adlnet.gov/expapi/verbs/voided"},
        "object": {"objectType": "StatementRef", "id": "s100"},
    }
    lines = [*map(json.dumps, [statements[0] | voiding, *statements]), '{"actor": {"mb']
    (path := tmp_path / "statements.jsonl").write_text("\n".join(lines))
    logs = lector_spark.read_logs(getattr(spark.read, reader)(str(path)), partitions=2)
    expected = lw.read_logs(path)
    assert_activity_matches(logs, expected)
    assert_problems_match(logs, expected)
    assert logs.problems["a voided statement"] == logs.problems["invalid JSON"] == 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("moodle-tudublin/activity.csv", {"year": 2018}),
        ("openedx/student_engagement_acceptance_tracking.log", {}),
    ],
)
def test_sample_export_matches_local_result(spark, real_data, name, options):
    path = str(real_data / "lms" / name)
    frame = spark.read.csv(path, header=True) if ".csv" in name else spark.read.text(path)
    logs = lector_spark.read_logs(frame, partitions=2, **options)
    expected = lw.read_logs(path, **options)
    assert_activity_matches(logs, expected)
    assert_problems_match(logs, expected)
