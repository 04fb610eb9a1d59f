"""Reading in blocks, partitioning and spilling to disk do not change a log's results."""

import errno
import io
import tempfile

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.reading import cell_parsing
from tests.reading.log_fixtures import (
    CLASS_LOG,
    COLUMNS,
    DAY,
    LECTURES,
    create_log,
    get_rows,
    patch_size_limits,
)

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")

OPERATIONS = ["NEXT", "NEXT", "PREV", "JUMP", "OPEN", "CLOSE", "MARKER", "DEL_MARKER", "ODD", None]
TIME_FORMATS = [
    ["%F %T"],
    ["%F %T", "%FT%T+09:00", "%FT%TZ"],
    ["%d/%m/%Y %T", "%F %T"],
    ["%d/%m/%Y %T", "%d/%m/%Y %T", "18/%m/%Y %T", "never", "1970-01-01 %T"],
    ["%d/%m/%Y %T", "18/%m/%Y %T", "%m/18/%Y %T"],
]


@st.composite
def draw_log(draw):
    row = st.tuples(
        st.sampled_from([*"abcd", None]),
        st.sampled_from("AB"),
        st.sampled_from(OPERATIONS),
        st.sampled_from(["1", "2", "3", "3", None]),
        st.integers(-3, 9),
        st.sampled_from([None, "0", "2"]),
    )
    frame = pd.DataFrame(draw(st.lists(row, min_size=6, max_size=24)), columns=COLUMNS)
    if draw(st.booleans()):
        frame = frame.sort_values("eventtime", ascending=draw(st.booleans()))
    time_format = st.sampled_from(draw(st.sampled_from(TIME_FORMATS)))
    times = pd.Timestamp(f"{DAY} 10:00") + pd.to_timedelta(frame["eventtime"] * 7, "s")
    return frame.assign(eventtime=[time.strftime(draw(time_format)) for time in times])


def compute_all_results(source, **options):
    try:
        logs = lw.read_logs(source, **options)
    except lw.InputError as error:
        return str(error)
    reversed_ids = dict(zip(logs.students, logs.students[::-1], strict=True))
    truncated = logs.until(f"{DAY} 10:00:10").rename_students(reversed_ids)
    tables = [
        *(logs.events, logs.materials, logs.quality.table, logs.quality.left_out),
        *(logs.activity(), logs.reading_time(period="in"), logs.completion(), logs.transitions()),
        *(logs.jumps(), logs.visits(), logs.page_by_minute(1), logs.marks()),
        *(truncated.events, logs.with_pages({"A": 2}).quality.table),
    ]
    return [repr(logs), *((table.dtypes.to_dict(), table.to_csv()) for table in tables)]


@settings(max_examples=20)
@given(st.lists(draw_log(), min_size=1, max_size=2), st.integers(3, 7), st.sampled_from([0, 9, 99]))
def test_partitioned_results_equal_unpartitioned_results(tables, block_rows, max_rows_in_memory):
    expected = compute_all_results(tables, lectures=LECTURES, timeout=20)
    with patch_size_limits(block_rows, max_rows_in_memory=max_rows_in_memory):
        assert compute_all_results(tables, lectures=LECTURES, timeout=20) == expected


def test_real_log_results_are_unchanged_by_partitioning(real_data, tmp_path):
    path = tmp_path / "log.parquet"
    csv_path = real_data / "logs" / "icce2018" / "clickstream.csv"
    pl.read_csv(csv_path, infer_schema=False).write_parquet(path)
    expected = lw.read_logs(path)
    with patch_size_limits(5000, 4000):
        partitioned = lw.read_logs(path)
    for measure in "activity", "reading_time", "jumps", "visits":
        pd.testing.assert_frame_equal(getattr(partitioned, measure)(), getattr(expected, measure)())
    assert repr(partitioned.quality) == repr(expected.quality)


@pytest.mark.parametrize(
    ("other_event", "page"), [("bob A OPEN 1 10:00:00", 2), ("bob A OPEN 9 10:00:00", 3)]
)
def test_last_page_is_inferred_from_all_partitions(other_event, page):
    with patch_size_limits(2, 1):
        logs = lw.read_logs(
            create_log("ann A NEXT 2 10:00:00", "ann A CLOSE 2 10:00:09", other_event)
        )
    assert get_rows(logs.reading_time()) == [("ann", "A", page, 9)]


@pytest.mark.parametrize("has_date_column", [False, True])
def test_date_order_is_inferred_from_all_blocks(has_date_column):
    days, times_of_day = ["01/02/2024"] * 7 + ["13/02/2024"], [f"10:00:0{n}" for n in range(8)]
    times = [f"{day} {time}" for day, time in zip(days, times_of_day, strict=True)]
    frame = CLASS_LOG[:8].assign(
        **{"date": days, "eventtime": times_of_day} if has_date_column else {"eventtime": times}
    )
    with patch_size_limits():
        assert set(lw.read_logs(frame).events["time"].dt.month) == {2}
        with pytest.raises(lw.InputError, match="row 1: the date '01/02/2024 10:00:00' may be"):
            lw.read_logs(frame[:7])


def test_whole_file_errors_are_detected_in_blocks(tmp_path):
    path = tmp_path / "log [1].parquet"
    pl.DataFrame(CLASS_LOG.assign(eventtime="soon").to_dict("list"), strict=False).write_parquet(
        path
    )
    with (
        patch_size_limits(),
        pytest.raises(lw.InputError, match="row 1: the time 'soon' cannot be read"),
    ):
        lw.read_logs(path)
    early_log = create_log(*(f"s{n} A OPEN 1 01:{n:02}:00" for n in range(60)))
    with (
        patch_size_limits(20, 20),
        pytest.raises(lw.InputError, match="100% would be if the log were 9 h"),
    ):
        lw.read_logs(early_log, lectures=LECTURES)


def test_spill_file_has_no_directory_entry(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with patch_size_limits():
        logs = lw.read_logs(CLASS_LOG)
    assert len(logs) == 10
    assert not list(tmp_path.iterdir())


def test_read_logs_raises_when_disk_is_full(monkeypatch):
    class FullFile(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", FullFile)
    with patch_size_limits(), pytest.raises(lw.InputError, match=r"No space left.*TMPDIR"):
        lw.read_logs(CLASS_LOG)


def test_large_result_shares_id_strings(monkeypatch):
    monkeypatch.setattr(cell_parsing, "_SHARED_STR_THRESHOLD", 2)
    students = lw.read_logs(CLASS_LOG).reading_time()["student"]
    assert students.dtype == "str"
    assert students.tolist() == ["ann"] * 4 + ["bob"]
    assert students[0] is students[3]
