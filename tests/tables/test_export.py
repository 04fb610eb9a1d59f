"""`write_csv`: its format, formula escaping and overwrite protection."""

import pandas as pd
import pytest

from lector_widgets.errors import InputError
from lector_widgets.tables import write_csv


def test_write_csv_writes_bom_and_crlf(tmp_path):
    write_csv(pd.DataFrame({"topic": ["再帰", "a,b"], "score": [-1.5, None]}), tmp_path / "t.csv")
    expected = '\ufefftopic,score\r\n再帰,-1.5\r\n"a,b",\r\n'
    assert (tmp_path / "t.csv").read_bytes() == expected.encode()


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_write_csv_escapes_formulas(tmp_path, dtype):
    texts = ["=1+1", "+a", "-a", "\t@a", "＝a", "a=b"]
    frame = pd.DataFrame({"=x": texts}, dtype=dtype)
    write_csv(frame, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["'=x", "'=1+1", "'+a", "'-a", "'\t@a", "'＝a", "a=b"]
    assert frame["=x"].tolist() == texts


@pytest.mark.parametrize("name", ["absent/t.csv", "directory"])
def test_write_csv_raises_when_path_is_unwritable(tmp_path, name):
    (tmp_path / "directory").mkdir()
    with pytest.raises(InputError, match="cannot be written"):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / name)
    assert [path.name for path in tmp_path.rglob("*")] == ["directory"]


@pytest.mark.parametrize(
    "content",
    [
        b"student,grade\r\nu1,90\r\n",
        b"=topic,score,my_notes\r\n",
        b"'=topic,score,my_notes\r\na,1,keep\r\n",
        "学籍番号,成績\r\n".encode("cp932"),
        "'=topic,score\r\n".encode("utf-16"),
        b"PK\x03\x04\x00\xff\r\x00" * 30_000,
        b'"' + b"x" * 300_000,
        b"\nstudent,grade\n",
    ],
    ids=range(8),
)
def test_write_csv_does_not_overwrite_a_file_with_another_header(tmp_path, content):
    (path := tmp_path / "grades.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"grades\.csv: this file holds something else"):
        write_csv(pd.DataFrame({"=topic": ["a"], "score": [1]}), path)
    assert path.read_bytes() == content


def test_write_csv_replaces_an_empty_file_and_its_own_export(tmp_path):
    (path := tmp_path / "t.csv").touch()
    for score in (1, 2):
        write_csv(pd.DataFrame({"=a,b": ["x"], "line\nbreak": ["y"], 3: [score]}), path)
        assert pd.read_csv(path)["3"].tolist() == [score]


def test_write_csv_replaces_a_file_with_a_replaceable_header(tmp_path):
    write_csv(pd.DataFrame({"page": [1], "topic": ["a"]}), path := tmp_path / "t.csv")
    write_csv(pd.DataFrame({"topic": ["b"]}), path, replaceable_headers=[("page", "topic")])
    assert path.read_text("utf-8-sig") == "topic\nb\n"
