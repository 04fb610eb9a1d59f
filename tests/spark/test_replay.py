import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets import spark as lector_spark


@pytest.fixture(scope="module")
def rows():
    """Simulated events with a row for each topic, out of time order and with many ties."""
    rng = np.random.default_rng(0)
    events = pd.DataFrame(
        {
            "event": range(300),
            "student": rng.choice(["007", "7", *"abcdefgh"], 300),
            "material": rng.choice(["week1", "week2"], 300),
            "page": rng.integers(1, 5, 300),
            "time": rng.integers(0, 20, 300) * 600,
            "engaged": rng.integers(0, 2, 300),
        }
    )
    repeated = events.loc[events.index.repeat(2)]
    return repeated.assign(topic=rng.choice([*"stuvw"], 600), coverage=rng.random(600))


def assert_matches_local(result, model, path):
    events = lw.read_engagement(path)
    expected = events.table.astype({"student": str, "material": str})
    expected["position"] = expected.groupby("student").cumcount()
    expected["probability"] = model.replay(events)
    tables = (
        table.sort_values(["student", "position"], ignore_index=True)
        for table in (result.toArrow().to_pandas(), expected)
    )
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize("name", ["ink", "pink"])
def test_replay_matches_local_result(spark, rows, write_csv, name):
    if name == "pink":  # with dates in place of seconds
        rows = rows.assign(time=pd.Timestamp("2024-04-08") + pd.to_timedelta(rows["time"], "s"))
    model, path = lw.TrueLearn(name, decay=0.1).fit(rows[:200]), write_csv(rows)
    frame = spark.read.csv(path, header=True)
    assert_matches_local(lector_spark.replay(model, frame, partitions=3), model, path)


def test_real_peek_replay_matches_local_result(spark, real_data):
    model, path = lw.TrueLearn("novel"), str(real_data / "engagement" / "peek-sample.csv")
    assert_matches_local(
        lector_spark.replay(model, spark.read.csv(path), partitions=2), model, path
    )


def test_ids_and_time_unit_are_inferred_from_whole_table(spark, write_csv):
    # In isolation, the first time could be an Excel serial date.
    # In PEEK, 2 and 2.0 are one student.
    rows = ["1,45000,1", "2,10,0", "2.0,20,1", "3,10,0", "3.0,20,1"]
    lines = (f"{row},x,m,1\n" for row in rows)
    path = write_csv("student,time,engaged,topic,slug,vid_id\n" + "".join(lines))
    frame = spark.read.csv(path, header=True)
    assert_matches_local(
        lector_spark.replay(lw.TrueLearn(), frame, partitions=5), lw.TrueLearn(), path
    )


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("a,1,1\nb,2,maybe\na,3,0", "a row of student 'b': 'engaged' is 'maybe'"),
        ("a,1,1\nb,2024-04-08 10:30:00,1", "a row of student 'b'.* every time in seconds"),
        ("a,25/04/2024,1\nb,04/25/2024,1", "date_order"),
        ("a,25/04/2024,1", "date_order"),
        ("", "no row has a time"),
    ],
)
def test_invalid_event_error_names_the_cause(spark, write_csv, lines, cause):
    frame = spark.read.csv(write_csv(f"student,time,engaged\n{lines}"), header=True)
    with pytest.raises(lw.InputError, match=cause):
        lector_spark.replay(lw.TrueLearn(), frame, partitions=2)


def test_replay_raises_when_pink_is_unfitted(spark):
    updated = lw.TrueLearn("pink")
    updated.update("a", {"x": 0.2}, True)
    for model in (lw.TrueLearn("pink-switch"), updated):
        with pytest.raises(lw.InputError, match="Fit it first"):
            lector_spark.replay(model, spark.range(1))
