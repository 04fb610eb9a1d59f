"""A mutated file is read or raises `InputError`. LECTOR_FUZZ=500 makes a longer run."""

import faulthandler
import os
from contextlib import suppress
from random import Random

import pytest

import lector_widgets as lw
from tests.malformed_input.mutation import mutate_bytes
from tests.malformed_input.parsers import DATES, PARSERS
from tests.tables.readers import LOG, create_frame

ROUND_COUNT = int(os.environ.get("LECTOR_FUZZ", "10"))
TIMEOUT_SECONDS = 120


@pytest.fixture
def start_watchdog():
    """End the run with a traceback, since a loop inside a regular expression ignores signals."""
    yield lambda: faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True, file=2)
    faulthandler.cancel_dump_traceback_later()


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
@pytest.mark.parametrize("name", PARSERS)
def test_mutated_file_raises_only_input_error(tmp_path, monkeypatch, start_watchdog, name):
    monkeypatch.setenv("LECTOR_LIBREOFFICE", "")
    parser = PARSERS[name]
    valid_bytes = parser.create_valid_bytes()
    (path := tmp_path / f"valid{parser.suffix}").write_bytes(valid_bytes)
    parser.read(path)
    for seed in range(ROUND_COUNT):
        random, path = Random(f"{name} {seed}"), tmp_path / f"seed{seed}{parser.suffix}"
        path.write_bytes(random.choice(parser.mutators)(valid_bytes, random))
        start_watchdog()
        with suppress(lw.InputError):
            parser.read(path)


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
def test_read_logs_drops_only_rows_with_mutated_dates():
    random = Random(0)
    times = [
        mutate_bytes(date.encode(), random).decode(errors="ignore")
        for date in DATES * 50 * ROUND_COUNT
    ]
    log = create_frame(LOG).iloc[[0] * len(times)].assign(eventtime=times, userid=range(len(times)))
    logs = lw.read_logs(log, date_order="dmy")
    assert logs.quality.rows == len(times) > logs.quality.kept == len(logs.activity()) > 0
