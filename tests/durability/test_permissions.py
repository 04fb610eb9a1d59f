"""Saving over a file never makes it readable by more users."""

import os
import stat
from types import SimpleNamespace

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets import file_io
from lector_widgets.tables import write_csv


@pytest.fixture(autouse=True)
def permissive_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").write_text("old")
    return tmp_path / "data"


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def save_text(path, text="new"):
    with file_io.write_user_file(path) as temporary_path:
        temporary_path.write_text(text)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o400])
def test_mode_is_kept_and_temporary_file_is_private(path, mode):
    path.chmod(mode)
    os.utime(path, (0, 0))
    with file_io.write_user_file(path) as temporary_path:
        temporary_path.write_text("new")
        assert get_mode(temporary_path) == 0o600
    assert (get_mode(path), path.read_text()) == (mode, "new")
    assert path.stat().st_mtime > 0


def test_new_file_follows_umask(tmp_path):
    save_text(tmp_path / "new")
    assert get_mode(tmp_path / "new") == 0o644


def test_csv_keeps_mode(tmp_path):
    path, table = tmp_path / "risk.csv", pd.DataFrame({"student": ["a"]})
    write_csv(table, path)
    path.chmod(0o600)
    write_csv(table, path)
    assert get_mode(path) == 0o600


def test_group_is_kept(path):
    groups = {1} if os.geteuid() == 0 else set(os.getgroups()) - {path.stat().st_gid}
    if not groups:
        pytest.skip("the user has only one group")
    os.chown(path, -1, min(groups))
    path.chmod(0o640)
    save_text(path)
    assert (path.stat().st_gid, get_mode(path)) == (min(groups), 0o640)


@pytest.mark.parametrize(("mode", "expected"), [(0o660, 0o600), (0o664, 0o644), (0o604, 0o600)])
def test_other_group_gains_no_access_when_chown_fails(path, monkeypatch, mode, expected):
    def deny_chown(*_, **__):
        raise PermissionError

    monkeypatch.setattr(file_io.shutil, "chown", deny_chown)
    status = SimpleNamespace(st_mode=mode, st_gid=path.stat().st_gid + 1)
    file_io._copy_permissions(SimpleNamespace(stat=lambda: status), path)
    assert get_mode(path) == expected


def test_symbolic_link_is_followed(path, tmp_path):
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path.name)
    save_text(link)
    assert link.is_symlink()
    assert (path.read_text(), get_mode(path)) == ("new", 0o600)


def test_link_loop_and_pipe_are_not_replaced(tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    os.mkfifo(pipe := tmp_path / "pipe")
    for path in (loop, pipe):
        with pytest.raises(lw.InputError, match="not a regular file"):
            save_text(path)
    assert loop.is_symlink()
    assert pipe.is_fifo()
