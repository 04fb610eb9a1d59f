"""Compiled code is cached between runs, and invalidated when its source changes."""

import shutil
import subprocess
import sys
from pathlib import Path

import lector_widgets as lw

IMPORT_LINE = "from lector_widgets.learners.jit import jit_compile\n"
CALLER_SOURCE = "from .callee import get_value\n@jit_compile\ndef run(): return 10 * get_value()"
RUN_SCRIPT = (
    "from lector_widgets.learners.caller import run; print(run(), run.stats.cache_hits.total())"
)


def test_cache_is_invalidated_when_callee_changes(tmp_path):
    (package_directory := tmp_path / "lector_widgets" / "learners").mkdir(parents=True)
    for name in ("__init__.py", "cache.py", "errors.py", "learners/jit.py"):
        shutil.copy(Path(lw.__file__).parent / name, package_directory.parent / name)
    shutil.copytree(Path(lw.__file__).parent / "file_io", package_directory.parent / "file_io")
    (package_directory / "caller.py").write_text(IMPORT_LINE + CALLER_SOURCE)

    def run_with_callee(value):
        (package_directory / "callee.py").write_text(
            f"{IMPORT_LINE}@jit_compile\ndef get_value(): return {value}"
        )
        return subprocess.check_output([sys.executable, "-c", RUN_SCRIPT], cwd=tmp_path).split()

    assert run_with_callee(1) == [b"10", b"0"]
    assert run_with_callee(1) == [b"10", b"1"]
    assert run_with_callee(22) == [b"220", b"0"]
