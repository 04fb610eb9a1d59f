"""Moodle's gradebook in several languages, and its join to the log by name."""

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.reading.grades import is_gradebook
from lector_widgets.students import Outcomes, build_class_list
from lector_widgets.students.joins import align_to_logs
from lector_widgets.students.matching import add_inactive_rows
from tests.reading.moodle_fixtures import make_file_view, write_rows

ENGLISH = "First name,Last name,ID number,Email address,Quiz: Q (Real),Course total (Real),Last downloaded from this course"  # noqa: E501
HEADERS = [
    ENGLISH,
    "Vorname,Nachname,ID-Nummer,E-Mail-Adresse,Test: Q (Punkte),Kurs gesamt (Punkte),Zuletzt",
    "Nombre,Apellido(s),Número de ID,Dirección de correo,Tarea:Q (Real),Total del curso (Real),Fin",
    "名,姓,IDナンバー,メールアドレス,小テスト: Q (実データ),コース合計 (実データ),日時",
]
FINNISH = "Etunimi,Sukunimi,Tunnistenumero,Sähköposti,Tentti: Q (Piste),Yhteensä (Piste),Ladattu"


def write_gradebook(directory, students, header=ENGLISH):
    rows = [
        [first, last, number, f"s{index}@example.org", "5.00", score, "1712570000"]
        for index, (first, last, number, score) in enumerate(students)
    ]
    return write_rows(directory / "grades.csv", rows, header.split(","))


def read_log(directory, names):
    rows = [make_file_view("2024-04-08 10:00", user, name) for user, name in names.items()]
    return lw.read_logs(write_rows(directory / "log.csv", rows))


@pytest.mark.parametrize("header", HEADERS)
def test_gradebook_is_read_in_known_languages(tmp_path, header):
    path = write_gradebook(tmp_path, [("Ann", "Lee", "", "72.50"), ("Ken", "Ito", "", "8")], header)
    grades = lw.read_grades(path)
    assert is_gradebook(path)
    assert grades.to_dict() == {"score": {"s0@example.org": 72.5, "s1@example.org": 8}}
    assert grades.attrs["names"] == {"s0@example.org": "Ann Lee", "s1@example.org": "Ken Ito"}


def test_unknown_language_asks_for_the_total(tmp_path):
    path = write_gradebook(tmp_path, [("Ann", "Lee", "7", "72.50")], FINNISH)
    assert is_gradebook(path)
    with pytest.raises(lw.SettingError) as error:
        lw.read_grades(path)
    assert error.value.choices == ["Tentti: Q (Piste)", "Yhteensä (Piste)"]
    grades = lw.read_grades(path, grade_column="Yhteensä (Piste)")
    assert grades["score"].to_dict() == {"s0@example.org": 72.5}


def test_gradebook_without_id_columns_keeps_namesakes_apart(tmp_path):
    rows = [["Ann", "Lee", "70"], ["Ann", "Lee", "30"], ["Ken", "Ito", "50"]]
    path = write_rows(tmp_path / "g.csv", rows, ["First name", "Surname", "Course total (Real)"])
    expected = {"Ann Lee (row 2)": 70, "Ann Lee (row 3)": 30, "Ken Ito": 50}
    assert lw.read_grades(path)["score"].to_dict() == expected


@pytest.mark.parametrize("select", [str, lw.read_grades, lambda p: lw.read_grades(p)["score"]])
def test_join_by_name_ignores_order_and_coinciding_ids(tmp_path, select):
    logs = read_log(tmp_path, {1: "Lee, Ann", 2: "山田太郎", 3: "van der Berg Eva", 4: "Tom Staff"})
    students = [("Ann", "Lee", 2, 70), ("太郎", "山田", 3, 60), ("Eva", "van der Berg", 1, 50)]
    path = write_gradebook(tmp_path, [*students, ("Bo", "Absent", 4, 10)])
    class_list = build_class_list(logs, Outcomes(select(path)))
    assert class_list.outcomes.scores.to_dict() == {"1": 70, "2": 60, "3": 50, "4 (gradebook)": 10}
    assert list(class_list.inactive) == ["4 (gradebook)"]
    assert list(class_list.unlisted) == ["4"]
    assert "The gradebook joins the log by name: 3 students." in class_list.notes


def test_namesakes_and_other_spellings_are_left_out_and_listed(tmp_path):
    names = ["Ann Lee", "Ken Ito", "Ken Ito", "Mia Roy", "Eva Maria Berg", "Bo Li", "Al Wu"]
    logs = read_log(tmp_path, dict(enumerate(names, 1)))
    listed = ["Ann Lee", "Ken Ito", "Mia Roy", "Mia Roy", "Eva Berg", "Bo Li", "Al Wu"]
    students = [(*name.split(), f"S{index}", index) for index, name in enumerate(listed)]
    with pytest.warns(lw.InputWarning, match=r"4 students .*'Ken Ito \(S1\)'.*'Eva Berg \(S4\)'"):
        grades = align_to_logs(lw.read_grades(write_gradebook(tmp_path, students)), logs)
    assert grades["score"].to_dict() == {"1": 0, "6": 5, "7": 6}
    assert grades.attrs["unjoined"] == ["S1", "S2", "S3", "S4"]
    class_list = build_class_list(logs, Outcomes(grades))
    assert list(class_list.students) == ["1", "6", "7"]
    assert sum("Left out: 4 students" in note for note in class_list.notes) == 1
    assert "Ito" not in str(class_list.notes)


def test_student_column_joins_namesakes_by_id(tmp_path):
    logs = read_log(tmp_path, {1: "Ann Lee", 2: "Ken Ito", 3: "Ken Ito"})
    students = [("Ann", "Lee", "", 70), ("Ken", "Ito", "", 60), ("Ken", "Ito", "", 50)]
    table = pd.read_csv(write_gradebook(tmp_path, students)).assign(student=[None, "3", "2"])
    outcomes = build_class_list(logs, Outcomes(table)).outcomes
    assert outcomes.scores.to_dict() == {"1": 70, "3": 60, "2": 50}


def test_roster_and_gradebook_both_join_by_name(tmp_path):
    logs = read_log(tmp_path, {1: "Ann Lee", 2: "Ken Ito", 3: "Mia Roy"})
    students = [("Ann", "Lee", "A", 70), ("Ken", "Ito", "B", 60), ("Bo", "Absent", "C", 5)]
    path = write_gradebook(tmp_path, [*students, ("Mia", "Roy", "D", 9)])
    class_list = build_class_list(logs, Outcomes(path), roster=pd.read_csv(path).head(3))
    assert list(class_list.students) == ["1", "2", "C"]
    assert class_list.outcomes.scores.to_dict() == {"1": 70, "2": 60, "C": 5, "3": 9}


def test_inactive_rows_take_the_stated_values():
    features = pd.DataFrame({"OPEN": [2.0], "Days idle": [1.0]}, ["a"])
    features.attrs = {"log_totals": {"OPEN": 2, "Days idle": 1}, "inactive_row": {"Days idle": 30}}
    assert add_inactive_rows(features, pd.Index(["a", "b"]))[0].loc["b"].tolist() == [0, 30]
