import inspect
import shutil
import tomllib
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.course.settings import read_settings, update_settings, validate_settings
from lector_widgets.setting_definitions import LOG_SETTINGS, SETTINGS
from tests.course.graded_class import FAILING, STUDENTS, write_course

FORMAT_1 = Path(__file__).with_name("settings-format-1.toml")


def drop_none_values(settings):
    return {name: value for name, value in settings.items() if value is not None}


def list_at_risk_students(course):
    flags = course.at_risk_rule.at_risk
    return sorted(flags.index[flags])


def test_settings_are_the_keywords_of_read_course():
    course_keywords = set(inspect.signature(lw.read_course).parameters) - {"folder", "log_options"}
    log_keywords = set(inspect.signature(lw.read_logs).parameters) - {"source"}
    assert set(SETTINGS) == course_keywords | log_keywords
    assert set(LOG_SETTINGS) == log_keywords - course_keywords


def test_example_of_each_setting_is_valid(tmp_path):
    examples = tomllib.loads(
        "\n".join(f"{name} = {setting.example}" for name, setting in SETTINGS.items())
    )
    validate_settings(tmp_path, examples)
    assert examples.keys() == SETTINGS.keys()


def test_format_1_file_loads_every_setting(tmp_path):
    write_course(tmp_path, participants=pd.DataFrame({"student": STUDENTS}))
    shutil.copy(tmp_path / "log.csv", tmp_path / "Course_A_EventStream.csv")
    shutil.copy(FORMAT_1, tmp_path / "lector.toml")
    course = lw.read_course(tmp_path)
    assert course.settings | {"format": 1} == tomllib.loads(FORMAT_1.read_text())
    assert list_at_risk_students(course) == FAILING
    assert course.logs.cutoff == pd.Timestamp("2025-05-01", tz="Asia/Tokyo")
    assert course.topics.method == "structure"


def test_ambiguous_scale_raises_and_argument_overrides_file(tmp_path):
    with pytest.raises(lw.SettingError, match="Set at_risk") as raised:
        _ = lw.read_course(write_course(tmp_path)).risk
    assert (raised.value.setting, raised.value.choices[0]) == ("at_risk", "< 10")
    write_course(tmp_path, 'format = 1\nat_risk = "> 10"')
    assert list_at_risk_students(lw.read_course(tmp_path)) == STUDENTS[5:]
    assert list_at_risk_students(lw.read_course(tmp_path, at_risk=10)) == FAILING


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_file_saved_by_notepad_is_read(tmp_path, encoding):
    (tmp_path / "lector.toml").write_bytes('at_risk = "不合格"\r\n'.encode(encoding))
    assert read_settings(tmp_path) == {"at_risk": "不合格"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2", "a newer Lector wrote this, in format 2"),
        ('format = "1"', "format must be 1"),
        ("at_risk = < 40", "cannot be read as TOML.*line 1"),
        ("at_risk = 1\nat_risk = 2", "cannot be read as TOML"),
        ("at-risk = 40", "no setting 'at-risk'. Use at_risk"),
        ("at_risk = true", 'at_risk cannot be True. Write it as in at_risk = "< 40"'),
        ('timeout = "long"', "timeout cannot be 'long'"),
        ("review = true", "review cannot be True"),
        ('roster = "../other/class.csv"', "outside the course's directory"),
        ("logs = ['log.csv', '..\\log.csv']", "outside the course's directory"),
        ('grades = "/srv/grades.csv"', "outside the course's directory"),
        ('grades = "C:/grades.csv"', "outside the course's directory"),
        ('encoder = "~/model"', "outside the course's directory"),
        ('grades = "absent.csv"', "absent.csv is not a file. Set grades"),
        pytest.param("#" * 2**21, "must be under 1,048,576 bytes", id="too large"),
    ],
)
def test_read_course_raises_when_settings_file_is_invalid(tmp_path, text, message):
    with pytest.raises(lw.InputError, match=message):
        lw.read_course(write_course(tmp_path, text))


def test_read_course_raises_when_symlink_leaves_course_directory(tmp_path):
    course_directory = write_course(tmp_path / "course", 'roster = "class.txt"')
    (tmp_path / "private.txt").write_text("s01\ns02\n")
    (course_directory / "class.txt").symlink_to(tmp_path / "private.txt")
    with pytest.raises(lw.InputError, match="outside the course's directory"):
        lw.read_course(course_directory)


def test_update_keeps_comments_and_untouched_lines(tmp_path):
    path = tmp_path / "lector.toml"
    path.write_text(
        "# Biology 101\n"
        "format=1\n"
        "at_risk = '< 8'  # agreed in May\n"
        "until = 2025-07-31  # the exam\n"
        "grade_column = 'Mark #2'\n"
        'exclude_students = [\n  "teacher",  # me\n  "ta",  # left in June\n]\n'
        "\n[materials]  # from the library\n"
        'a1 = "week1"  # checked\n'
    )
    changes = {
        "at_risk": "< 10",
        "until": None,
        "grade_column": None,
        "exclude_students": ["teacher", "test"],
        "materials": {"a1": "week1", "b.2": "week2"},
        "method": "structure",
    }
    update_settings(tmp_path, changes)
    assert read_settings(tmp_path) == drop_none_values(changes)
    lines = path.read_text().splitlines()
    assert lines[:3] == ["# Biology 101", "format=1", "at_risk = '< 10'  # agreed in May"]
    assert {'  "teacher",  # me', "[materials]  # from the library"} < set(lines)
    assert 'a1 = "week1"  # checked' in lines
    assert lines[-2:] == ["# the exam", "# left in June"]


TEXT = st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=8)
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "at_risk": st.none() | TEXT | st.lists(TEXT, min_size=1, max_size=3, unique=True),
        "until": st.none() | st.dates(date(2000, 1, 1)),
        "columns": st.none() | st.dictionaries(TEXT, TEXT, min_size=1, max_size=3),
        "materials": st.none() | st.just("a.csv") | st.dictionaries(TEXT, TEXT, max_size=3),
    },
)


@given(updates=st.lists(CHANGES, min_size=1, max_size=4))
def test_any_sequence_of_updates_round_trips(tmp_path_factory, updates):
    directory, expected = tmp_path_factory.mktemp("settings"), {}
    for changes in updates:
        update_settings(directory, changes)
        expected = drop_none_values(expected | changes)
    stored = tomllib.loads((directory / "lector.toml").read_text(encoding="utf-8"))
    for settings in (stored, expected):
        if isinstance(settings.get("at_risk"), list):
            settings["at_risk"] = sorted(settings["at_risk"])
    assert stored == expected | {"format": 1}


def test_save_settings_leaves_newer_file_untouched(tmp_path):
    course = lw.read_course(write_course(tmp_path))
    (tmp_path / "lector.toml").write_text("format = 2")
    with pytest.raises(lw.InputError, match="a newer Lector"):
        course.save_settings({"at_risk": "< 10"})
    assert (tmp_path / "lector.toml").read_text() == "format = 2"


def test_demo_settings_apply_without_a_file():
    course = lw.demo_course(students=20)
    assert course.save_settings({"method": "binary"}) == "The demo has no settings file."
    assert course.topics.method == "binary"
    assert not (course.folder / "lector.toml").exists()


def test_single_deck_uses_only_topic_settings(tmp_path):
    write_course(tmp_path, 'method = "binary"\ngrades = "grades.csv"')
    course = lw.read_course(tmp_path / "week1.md")
    assert (course.topics.method, course.has_tables("grades")) == ("binary", False)


def test_encoder_directory_is_relative_to_course(tmp_path, tiny_encoder):
    shutil.copytree(tiny_encoder, write_course(tmp_path, 'encoder = "model"') / "model")
    assert lw.read_course(tmp_path).topics.scored.encoder.name == str(tmp_path / "model")
