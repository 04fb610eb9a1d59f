import os
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import lector_widgets as lw
from lector_widgets import spark as lector_spark
from lector_widgets.errors import SettingError
from tests.reading.format_variants import GERMAN_NAMES, format_log, simulate_walks

HEADER = "student,material,operation,page,time,device\n"


def assert_matches_local(result, expected):
    """Compare a Spark DataFrame, whose students come in any order, with the local result."""
    table = result.toArrow().to_pandas().sort_values("student", kind="stable", ignore_index=True)
    assert len(expected)
    pd.testing.assert_frame_equal(table, expected, check_exact=True)


def assert_measures_match(logs, expected, **selectors):
    assert_matches_local(logs.activity(**selectors), expected.activity(**selectors).reset_index())
    assert_matches_local(logs.reading_time(**selectors), expected.reading_time(**selectors))
    assert_matches_local(logs.jumps(**selectors), expected.jumps(**selectors))


@pytest.fixture(scope="module")
def simulation(recursion_slides):
    return lw.simulate_course(recursion_slides, 24)


@pytest.fixture(scope="module")
def simulated_logs(spark, simulation):
    """A simulated class, shuffled, with its original order in the `line` column."""
    rows = simulation.events.assign(line=range(len(simulation.events))).sample(
        frac=1, random_state=0
    )
    frame = spark.createDataFrame(pa.Table.from_pandas(rows.astype(str).astype({"line": int})))
    tables = {"lectures": simulation.lectures, "materials": simulation.materials}
    logs = lector_spark.read_logs(frame, order="line", partitions=4, **tables)
    return logs, lw.read_logs(simulation.events, **tables)


def test_simulated_log_matches_local_result(simulated_logs):
    assert_measures_match(*simulated_logs, period="out")


def test_job_runs_on_two_executor_processes(simulated_logs):
    def identify_executor(rows):
        yield Path.cwd().name, os.getpid()  # an executor's directory is named by its number

    executors, processes = zip(
        *simulated_logs[0].jumps().rdd.mapPartitions(identify_executor).collect(), strict=True
    )
    assert len(set(executors)) == 2
    assert len(set(processes) - {os.getpid()}) >= 2


def test_real_log_matches_local_result(spark, real_data):
    path = real_data / "logs" / "icce2018" / "clickstream.csv"
    frame = spark.read.csv(str(path), header=True)
    logs, expected = lector_spark.read_logs(frame, partitions=3), lw.read_logs(path)
    assert_measures_match(logs, expected)
    assert logs.problems == expected.quality.left_out["problem"].value_counts().to_dict()


def test_whole_log_inferences_apply_to_every_partition(spark, write_csv):
    # 007 shows that `ends` has 3 pages. 7 stays on page 2 of `goes on`, where Zoë reads page 5.
    # Only Zoë has a tablet or a quiz, and her first row has a space in its id.
    # b's rows are out of order.
    path = write_csv(
        f"""{HEADER}007,ends,NEXT,3,2024-04-08 10:00:00,pc
007,ends,CLOSE,3,2024-04-08 10:00:20,pc
007,ends,CLOSE,3,2024-04-08 10:00:20,pc
7,goes on,NEXT,2,2024-04-08 10:00:00,pc
7,goes on,CLOSE,2,2024-04-08 10:00:30,pc
　Zoë ,goes on,QUIZ_ANSWER,5,2024-04-08 10:00:00,tablet
Zoë,ends,NEXT,3,2024-04-08 10:00:05,tablet
Zoë,goes on,OPEN,1,2024-04-08 10:00:45,tablet
b,goes on,CLOSE,3,2024-04-08 10:01:00,pc
b,goes on,NEXT,1,2024-04-08 10:00:00,pc
b,goes on,NEXT,2,2024-04-08 10:00:00,pc
{HEADER}Total,,,,,
,ends,OPEN,1,2024-04-08 10:00:00,pc
c,ends,OPEN,1,never,pc
"""
    )
    # Read with no header, Spark keeps both headers as rows.
    frame = spark.read.csv(path).toDF(*HEADER.strip().split(","))
    with pytest.warns(lw.InputWarning, match="blank student: 1 row left out"):
        logs = lector_spark.read_logs(frame, partitions=16)
    with pytest.warns(lw.InputWarning):
        expected = lw.read_logs(path)
    assert_matches_local(logs.activity(), expected.activity().reset_index())
    assert_matches_local(logs.reading_time(), expected.reading_time())
    assert expected.reading_time().values.tolist() == [
        ["007", "ends", 3, 20],
        ["7", "goes on", 3, 30],
        ["Zoë", "ends", 3, 40],
        ["Zoë", "goes on", 5, 5],
        ["b", "goes on", 3, 60],
    ]
    assert repr(logs) == (
        "<SparkLogs: 10 events by 4 students in 2 materials; 6 rows left out (see .problems)>"
    )
    assert {row.student: row.problem for row in logs.left_out.collect()} == {
        "007": "repeated row",
        "student": "not an event",
        "Total": "blank material",
        None: "blank student",
        "c": "unreadable time",
    }


def test_descending_timestamps_are_converted_to_timezone(spark, simulation, write_csv):
    path = write_csv(simulation.events.sort_values("eventtime", kind="stable")[::-1])
    frame = spark.read.csv(path, header=True)
    frame = frame.withColumn("eventtime", frame["eventtime"].cast("timestamp"))
    logs = lector_spark.read_logs(frame, partitions=2, timezone="Asia/Tokyo")
    expected = lw.read_logs(path, timezone="Asia/Tokyo", log_timezone="America/New_York").jumps(5)
    assert_matches_local(logs.jumps(5), expected.assign(time=expected["time"].dt.tz_convert("UTC")))


def test_documented_recipe_keeps_multiline_memos(spark, tmp_path):
    memo = 'First line\r\nsecond, with "quotes",\n\nC:\\'
    events = format_log(simulate_walks()).assign(memo=memo)
    events = events[["student", "memo", "material", "operation", "page", "time"]]
    events.to_csv(tmp_path / "EventStream.csv", index=False, lineterminator="\r\n")
    manual = (Path(__file__).parents[2] / "docs" / "guides" / "spark.md").read_text("utf-8")
    recipe = re.search(r"^frame = (spark\.read\.csv.*)$", manual, re.MULTILINE)[1]
    logs = lector_spark.read_logs(
        eval(recipe, {"spark": spark, "directory": tmp_path}), partitions=2
    )
    assert logs.problems == {}
    assert_matches_local(
        logs.reading_time(), lw.read_logs(tmp_path / "EventStream.csv").reading_time()
    )


def test_inferences_match_local_result(spark, write_csv):
    # The walks cross the change to summer time, on 30 March at 01:00 UTC.
    events = format_log(simulate_walks(), "after", 0, GERMAN_NAMES)
    times = (events["time"] - pd.Timedelta("9 days 10h")).dt.tz_localize("UTC")
    events["time"] = times.dt.tz_convert("Europe/Berlin")
    events.loc[5, "page"] = 20250408
    events.loc[events.index[-10:], "student"] = "ＣＤ4"
    resaved = events[::2].assign(
        student=events["student"].str.lstrip("0"), time=times.dt.floor("min").dt.tz_convert("CET")
    )
    paths = [write_csv(resaved), write_csv(events.assign(device="pc"))]
    frames = [spark.read.csv(path, header=True) for path in paths]
    with pytest.warns(lw.InputWarning, match="overlap.*after the action.*merged.*stray page"):
        logs = lector_spark.read_logs(frames, partitions=5)
    with pytest.warns(lw.InputWarning):
        expected = lw.read_logs(paths)
    assert (len(expected), str(expected.events["time"].dt.tz)) == (len(events), "Europe/Berlin")
    assert_matches_local(logs.activity(), expected.activity().reset_index())
    assert_matches_local(logs.reading_time(), expected.reading_time())
    assert logs.problems == {"overlap with another export": len(resaved)}


def test_ambiguous_date_requires_date_order(spark, write_csv):
    path = write_csv(f"{HEADER}a,m,NEXT,1,01/02/2024 10:00:00,\na,m,CLOSE,2,01/02/2024 10:00:15,\n")
    frame = spark.read.csv(path, header=True)
    with pytest.raises(SettingError, match=r"'01/02/2024 10:00:00' does not start.*date_order"):
        lector_spark.read_logs(frame)
    (jump,) = lector_spark.read_logs(frame, date_order="dmy").jumps().collect()
    assert str(jump.time) == "2024-02-01 10:00:00"


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("", {}, "has no events .it has no rows"),
        ("a,m,OPEN,1,never,", {}, "has no events .unreadable time: 1 row"),
        ("", {"order": "page"}, "is a column of string"),
        ("", {"order": "line"}, "order='line' is not a column"),
        ("", {"partitions": 0}, "partitions must be a whole number"),
        ("", {"partitions": 1, "timezone": "Tokyo"}, "is not a time zone"),
        ("", {"columns": {"student": "Login"}}, "no 'student' column"),
    ],
)
def test_invalid_input_error_names_the_cause(spark, write_csv, rows, options, cause):
    with pytest.raises(lw.InputError, match=cause):
        lector_spark.read_logs(spark.read.csv(write_csv(HEADER + rows), header=True), **options)


def test_invalid_arguments_raise_before_a_job_starts(simulated_logs, recursion_slides):
    logs = simulated_logs[0]
    with pytest.raises(lw.InputError, match="has no material 'week9'"):
        logs.reading_time(materials="week9")
    with pytest.raises(lw.InputError, match="must be a number"):
        logs.jumps(recursion_slides)
    with pytest.raises(TypeError, match="no option 'students'"):
        logs.activity(students="007")
    with pytest.raises(lw.InputError, match="not a Spark DataFrame"):
        lector_spark.read_logs("EventStream.csv")
