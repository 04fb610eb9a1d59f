import gzip
import io
import random
import stat
import tempfile
import zipfile

import pandas as pd
import pytest

from lector_widgets.errors import InputError
from lector_widgets.file_io import archives, compute_file_digest, zip_index
from lector_widgets.tables import Column, is_table_file, read_header, read_table

COLUMNS = [Column("student"), Column("grade")]
FRAME = pd.DataFrame({"student": ["007", "山田"], "grade": ["81", "64"]})
CSV = FRAME.to_csv(index=False).encode()
ROWS = [("007", "81"), ("山田", "64")]


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def read_rows(path):
    return read_table(path, COLUMNS).cells.rows()


def read_bytes(path):
    with archives.open_binary(path) as stream:
        return stream.read()


def serialize_frame(suffix):
    buffer = io.BytesIO()
    match suffix:
        case ".xlsx":
            FRAME.to_excel(buffer, index=False)
        case ".parquet":
            FRAME.to_parquet(buffer)
        case ".jsonl":
            FRAME.to_json(buffer, orient="records", lines=True)
        case ".txt":  # Excel's "Unicode text"
            FRAME.to_csv(buffer, sep="\t", index=False, encoding="utf-16", lineterminator="\r\n")
        case ".csv":
            FRAME.to_csv(buffer, index=False, encoding="cp932")
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".jsonl", ".xlsx", ".parquet"])
def test_every_format_is_read_from_gzip_and_zip(tmp_path, monkeypatch, suffix):
    data, name = serialize_frame(suffix), f"grades{suffix}"
    (tmp_path / f"{name}.GZ").write_bytes(gzip.compress(data))
    archive = write_zip(tmp_path / "a.ZIP", {f"x/{name}": data, f"{name}.gz": gzip.compress(data)})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))  # extraction would fail
    for path in (tmp_path / f"{name}.GZ", archive / "x" / name, archive / f"{name}.gz"):
        assert is_table_file(path)
        assert archives.is_file(path)
        assert archives.get_content_stem(path) == "grades"
        assert read_rows(str(path)) == ROWS


def test_archive_path_selects_its_only_matching_table(tmp_path):
    members = {"notes.txt": "Read me, please.\n", "log.csv": "a,b\n1,2\n", "grades.csv": CSV}
    archive = write_zip(tmp_path / "a.zip", members)
    assert read_table(archive, COLUMNS).origin.name == str(archive / "grades.csv")
    write_zip(archive, members | {"resit.csv": CSV})  # the cached index is now stale
    with pytest.raises(InputError, match=r"2 of its 3 tables .*a\.zip/grades\.csv"):
        read_rows(archive)
    with pytest.raises(InputError, match="holds no table"):
        read_rows(write_zip(archive, {"inner.zip": b""}))


def test_member_has_the_size_and_digest_of_its_content(tmp_path):
    (tmp_path / "grades.csv").write_bytes(CSV)
    archive = write_zip(tmp_path / "a.zip", {"grades.csv": CSV})
    member = archive / "grades.csv"
    assert archives.get_file_size(member) == len(CSV)
    assert archives.stat_file(member).st_ino == archive.stat().st_ino
    assert compute_file_digest(member) == compute_file_digest(tmp_path / "grades.csv")
    assert not archives.is_file(archive / "absent.csv")
    with pytest.raises(InputError, match="no such member"):
        read_rows(archive / "absent.csv")


def test_directory_with_a_zip_suffix_is_no_archive(tmp_path):
    (tmp_path / "a.zip").mkdir()
    (tmp_path / "a.zip" / "grades.csv").write_bytes(CSV)
    assert read_rows(tmp_path / "a.zip" / "grades.csv") == ROWS


def test_expand_archives_omits_metadata_and_reports_links_and_nested_archives(tmp_path):
    link = zipfile.ZipInfo("link.csv")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    hidden = ["__MACOSX/._b.csv", ".DS_Store", "x/", "x/~$b.xlsx"]
    members = dict.fromkeys([*hidden, "./b.csv", "x\\c.csv", "inner.zip"], b"")
    archive = write_zip(tmp_path / "a.zip", members | {link: "../grades.csv"})
    (damaged := tmp_path / "damaged.zip").write_text("<html>Sign in</html>")
    (plain := tmp_path / "grades.csv").write_bytes(CSV)
    files, problems = archives.expand_archives([archive, damaged, plain])
    assert files == [archive / "b.csv", archive / "x" / "c.csv", plain]
    assert "symbolic link" in problems.pop(archive / "link.csv")
    assert "inside an archive" in problems.pop(archive / "inner.zip")
    assert "damaged" in problems.pop(damaged)
    assert not problems
    for path in (archive / "link.csv", archive / ".." / "grades.csv"):
        with pytest.raises(InputError, match="no such member"):
            read_rows(path)


@pytest.mark.parametrize(
    "name", ["../a.csv", "x/../../a.csv", "/a.csv", "..\\a.csv", "C:\\a.csv", "C:a.csv", "x/C:/a"]
)
def test_member_path_outside_the_archive_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="points outside the archive"):
        archives.list_members(write_zip(tmp_path / "a.zip", {name: CSV}))


def test_members_with_one_name_are_refused(tmp_path):
    with pytest.raises(InputError, match="two members are named"):
        archives.list_members(write_zip(tmp_path / "a.zip", {"a.csv": CSV, "./a.csv": b""}))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("講義/成績表.csv", "cp932"),  # the second byte of 表 is a backslash
        ("Prüfung.csv", "cp850"),
        ("データ.csv", "utf-8"),  # macOS does not set the UTF-8 flag
    ],
)
def test_member_name_without_the_utf8_flag_is_decoded(tmp_path, name, codec):
    encoded = name.encode(codec)
    placeholder = "n" * len(encoded)
    archive = write_zip(tmp_path / "a.zip", {placeholder: CSV})
    archive.write_bytes(archive.read_bytes().replace(placeholder.encode(), encoded))
    assert archives.list_members(archive) == [archive / name]
    assert read_rows(archive / name) == ROWS


def test_encrypted_archive_is_refused(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"grades.csv": CSV})
    data = bytearray(archive.read_bytes())
    data[data.index(b"PK\x01\x02") + 8] |= 1
    archive.write_bytes(data)
    with pytest.raises(InputError, match=r"encrypted\. Extract it with its password"):
        read_rows(archive)


def test_unbounded_compression_method_is_refused(tmp_path):
    with pytest.raises(InputError, match="compression method bzip2"):
        read_rows(write_zip(tmp_path / "a.zip", {"grades.csv": CSV}, zipfile.ZIP_BZIP2))


@pytest.mark.parametrize("name", ["grades.csv.gz", "grades.zip"])
def test_damaged_file_gives_an_error_or_the_original_rows(tmp_path, name):
    path, generator = tmp_path / name, random.Random(0)
    original = write_zip(path, {"g.csv": CSV}).read_bytes() if "zip" in name else gzip.compress(CSV)
    for length in range(1, len(original), 5):
        path.write_bytes(original[:length])
        with pytest.raises(InputError, match="truncated"):
            read_rows(path)
    for index in range(len(original)):
        data = bytearray(original)
        data[index] ^= generator.randrange(1, 256)
        (path := tmp_path / f"{index}{name}").write_bytes(data)
        try:
            rows = read_rows(path)
        except InputError:
            continue
        assert rows == ROWS


def test_unpacked_size_limit_applies_to_the_bytes_read(tmp_path, monkeypatch):
    monkeypatch.setattr(zip_index, "BASE_UNPACKED_BYTES", 100_000)
    data = CSV + b"\n" * 4_000_000
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(data))
    paths = [
        tmp_path / "a.csv.gz",
        write_zip(tmp_path / "b.zip", {"a.csv": data}) / "a.csv",
        write_zip(tmp_path / "c.zip", {"a.csv.gz": gzip.compress(data)}) / "a.csv.gz",
    ]
    for path in paths:
        with pytest.raises(InputError, match="exceeds the limit on unpacked size"):
            read_bytes(path)


def test_member_larger_than_its_declared_size_is_refused(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"a.csv": b"\n" * 1_000_000})
    declared_size = (1_000_000).to_bytes(4, "little")
    archive.write_bytes(archive.read_bytes().replace(declared_size, (9).to_bytes(4, "little")))
    with pytest.raises(InputError, match="damaged"):
        read_bytes(archive / "a.csv")


@pytest.mark.parametrize("suffix", [".xlsx", ".jsonl", ".csv"])
def test_in_memory_limit_applies_to_whole_files_and_lines(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(archives, "MAX_IN_MEMORY_BYTES", 10)
    archive = write_zip(tmp_path / "a.zip", {f"a{suffix}": serialize_frame(suffix)})
    with pytest.raises(InputError, match="this one needs more"):
        read_rows(archive)


@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 4), ("MAX_DIRECTORY_BYTES", 200)])
def test_member_count_is_limited(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(zip_index, limit, value)
    archive = write_zip(tmp_path / "a.zip", {f"{index}.csv": CSV for index in range(5)})
    with pytest.raises(InputError, match=r"may have \d.* members"):
        archives.list_members(archive)


@pytest.mark.parametrize(
    "text",
    [
        "student\tgrade\na\t1\n",
        "Grades, spring term\n\nstudent\tgrade\tnote\na\t1\nb\t2\tlate, excused\nc\t3\n",
        'student\tgrade\tnote\na\t1\t"two\nlines"\n',
        "student;grade\na;1,5\nb;2\n",
    ],
)
def test_delimited_txt_is_a_table(tmp_path, text):
    (path := tmp_path / "grades.txt").write_text(text, "utf-16")
    assert is_table_file(path)
    assert read_header(path, COLUMNS)[:2] == ["student", "grade"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "student\tgrade\n",
        "First, read the chapter.\nThen, answer the questions.\nFinally, submit them.\n",
        "\tAn indented paragraph.\n\tAnother one.\n",
        "Week 3\nResults\nstudent\tgrade\nA\t90\nThe mean is high.\nSee page 4.\n",
        "Lists\n•\tare ordered\n•\tare mutable\n•\tmay be nested\n",
        "Steps\n1.\tRead the data\n2.\tFit the model\n3.\tPlot it\n",
        "回帰分析とは、変数の関係を\n調べる方法である。\n",
        "\0\1\2",
    ],
)
def test_prose_txt_is_not_a_table(tmp_path, text):
    (path := tmp_path / "001.txt").write_text(text, "utf-8")
    assert not is_table_file(path)
