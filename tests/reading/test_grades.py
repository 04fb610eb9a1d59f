"""Gradebooks and rosters."""

import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.reading.grades import is_gradebook, list_grade_columns
from lector_widgets.reading.roster import read_roster


def read_grade_columns(**columns):
    size = len(next(iter(columns.values())))
    return lw.read_grades(pd.DataFrame({"userid": [f"00{n}" for n in range(size)]} | columns))


def test_letter_grades_are_normalized():
    labels = ["S", "a+", "Ｂ－", "D", "秀", "優", "良", "可", "不可"]
    assert "".join(read_grade_columns(grade=labels)["grade"]) == "AABDAABCF"


def test_numeric_column_is_a_score_regardless_of_heading():
    table = read_grade_columns(成績=["72,5", "８０点", "6.0E+01", "0"])
    assert table.to_dict() == {"score": {"000": 72.5, "001": 80, "002": 60, "003": 0}}


def test_missing_result_is_ungraded_not_zero():
    with pytest.warns(lw.InputWarning, match="2 students with no result: '001', '002'"):
        assert read_grade_columns(score=["55", None, "欠席"]).index.tolist() == ["000"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"score": ["1", "1,234"]}, "row 2: the score '1,234'"),
        ({"score": ["750", "1.000", "820"]}, "row 2: the score '1.000'"),
        ({"score": ["72", "good", "55"]}, "row 2: the score 'good'"),
        ({"score": ["17/20", "85/100"]}, "out of both 20 and 100"),
        ({"score": [1, 2], "userid": ["a", "a"]}, "row 2: 'a' has another result"),
        ({"score": [1, 2], "userid": [None, "a"]}, "row 1: this result has no student"),
        ({"comment": ["late"]}, "no scores or grades"),
    ],
)
def test_read_grades_raises_when_table_is_invalid(columns, message):
    with pytest.raises(lw.InputError, match=message):
        read_grade_columns(**columns)


def test_real_scores_are_read(real_data):
    assert lw.read_grades(real_data / "logs" / "icce2018" / "score.csv")["score"]["ds104"] == 50


CANVAS_EXPORT = """\
Student;ID;SIS User ID;SIS Login ID;Section;Final Score (77);Current Score;Final Score (Fall 2020)
;;;;;Manual Posting;;
    Mögliche Punkte;;;;;10,00;(schreibgeschützt);(schreibgeschützt)
Lee, Ann;11;A1;ann;X;9,00;95,00;91,50
Ito, Ken;12;;ken;X;EX;80,00;8,00
Testteilnehmer;13;;0123456789abcdef0123456789abcdef01234567;X;;;0,00
"""
MOODLE_EXPORT = """\
First name,Surname,ID number,Email address,Assignment: Final exam (Real),Course total (Real)
Ann,Lee,007,ann@example.org,40.00,72.50
Ken,Ito,008,ken@example.org,-,-
"""


@pytest.fixture
def write_file(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        *(
            (pair.split("/"), ["Pass", "Fail"])
            for pair in ["pass/FAIL", "P/F", "S/U", "P/NP", "合格/不合格", "Complete/Incomplete"]
        ),
        (["S", "A", "F"], ["A", "A", "F"]),
        (["A", "S", "U", "F"], ["A", "Pass", "Fail", "F"]),
        (["優", "合格", "不合格"], ["A", "Pass", "F"]),
        (["Merit", "merit", "Pass", "Fail"], ["Merit", "Merit", "Pass", "Fail"]),
        (["1st", "2:1", "2:2"], ["1st", "2:1", "2:2"]),
        (["I", "II", "III"], ["I", "II", "III"]),
    ],
)
def test_labels_are_parsed_from_the_whole_column(cells, expected):
    assert read_grade_columns(grade=cells)["grade"].tolist() == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["85/100", "40 / 100"], [85, 40]),
        (["1,234.56", "987.50", "1,000"], [1234.56, 987.5, 1000]),
        (["1.234,56", "987,5", "1.000"], [1234.56, 987.5, 1000]),
        (["1 234,5", "1'234.5", "1,234,567"], [1234.5, 1234.5, 1234567]),
        (["750", "1,000", "820"], [750, 1000, 820]),
        (["66,667", "72,5"], [66.667, 72.5]),
        (["66.667", "72,5"], [66.667, 72.5]),
        (["85.00 %", "−2", ".5"], [85, -2, 0.5]),
    ],
)
def test_number_format_is_parsed(cells, expected):
    assert read_grade_columns(score=cells)["score"].tolist() == expected


@pytest.mark.parametrize("separators", [",.", ".,", " ,", "'."])
def test_formatted_numbers_round_trip(separators):
    values = np.random.default_rng(0).lognormal(6, 3, 200).round(2)
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", separators)) for value in values]
    assert read_grade_columns(score=cells)["score"].tolist() == values.tolist()


@pytest.mark.parametrize("result", ["55", "B", "Pass"])
def test_absence_codes_are_ungraded(result):
    with pytest.warns(lw.InputWarning, match="3 students with no result"):
        table = read_grade_columns(grade=[result, "Abs", "EX", "I"])
    assert table.index.tolist() == ["000"]
    assert table.attrs["ungraded"] == ["001", "002", "003"]


def test_summary_rows_are_skipped_and_reported():
    labels = ["Points Possible", "ann", "ken", "Class Average", "Max", "クラス平均", "Std. Dev."]
    with pytest.warns(lw.InputWarning, match="left out 5 rows"):
        table = read_grade_columns(userid=labels, score=[80, 50, 70, 60, 70, 60, 10])
    assert table["score"].to_dict() == {"ann": 50, "ken": 70}
    assert (table.attrs["skipped"], table.attrs["maximum"]) == ([labels[0], *labels[3:]], 80)


def test_students_named_max_and_min_are_kept():
    assert len(read_grade_columns(userid=["ann", "max", "ken", "min"], score=[50, 90, 70, 60])) == 4


@pytest.mark.parametrize("other_heading", ["final_score", "exam_score", "grade"])
def test_several_score_columns_require_grade_column(other_heading):
    table = pd.DataFrame({"student": ["a", "b"], "score": [90, 30], other_heading: [40, 85]})
    with pytest.raises(lw.InputError, match="Set grade_column") as error:
        lw.read_grades(table)
    assert (error.value.setting, error.value.choices) == ("grade_column", ["score", other_heading])
    assert lw.read_grades(table, grade_column=other_heading.upper())["score"].tolist() == [40, 85]
    assert lw.read_grades(table, columns={"score": other_heading})["score"].tolist() == [40, 85]


def test_overall_column_is_preferred_to_components(write_file):
    path = write_file("Marks 2024\n\nStudentId,Notes,Exam (out of 70),Overall\na,late,35,59\n")
    assert is_gradebook(path)
    assert list_grade_columns(path) == ["Exam (out of 70)", "Overall"]
    assert lw.read_grades(path)["score"].tolist() == [59]
    assert lw.read_grades(path, grade_column="Exam (out of 70)").attrs["maximum"] == 70
    with pytest.raises(lw.InputError, match="no column 'Quiz'") as error:
        lw.read_grades(path, grade_column="Quiz")
    assert error.value.choices == list_grade_columns(path)


@pytest.mark.parametrize(
    ("header", "expected"),
    [("ID,Final mark", True), ("student,week 1,total", False), ("deck,score", False)],
)
def test_is_gradebook_requires_id_and_result_headings(write_file, header, expected):
    assert is_gradebook(write_file(header + "\n")) is expected


def test_canvas_export_is_read(write_file):
    path = write_file(CANVAS_EXPORT)
    with pytest.warns(lw.InputWarning, match="'Mögliche Punkte', 'Testteilnehmer'"):
        table, roster = lw.read_grades(path), read_roster(path)
    assert is_gradebook(path)
    assert table["score"].to_dict() == {"A1": 91.5, "ken": 8}
    assert roster["name"].to_dict() == {"A1": "Lee, Ann", "ken": "Ito, Ken"}


def test_moodle_export_is_read(write_file):
    path = write_file(MOODLE_EXPORT)
    with pytest.warns(lw.InputWarning, match="no result: '008'"):
        assert lw.read_grades(path)["score"].to_dict() == {"007": 72.5}
    assert read_roster(path)["name"].to_dict() == {"007": "Ann Lee", "008": "Ken Ito"}


def test_list_of_sources_joins_scores_with_letters():
    scores = pd.DataFrame({"student": ["a"], "score": [80]})
    letters = pd.DataFrame({"student": ["a"], "grade": ["B"]})
    assert lw.read_grades([scores, letters]).loc["a"].tolist() == [80, "B"]
    with pytest.raises(lw.InputError, match="Set grades"):
        lw.read_grades([scores, scores])


def test_encoding_is_passed_to_the_reader(write_file):
    path = write_file("student,grade\nζ1,A\n", encoding="cp1253")
    assert lw.read_grades(path, encoding="cp1253").index.tolist() == ["ζ1"]
    assert read_roster(path, encoding="cp1253").index.tolist() == ["ζ1"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ids.txt", "u1\r\nu2\r\n\r\nu3"),
        ("ids.txt", "u1, u2, u3\n"),
        ("ids.txt", "Name\tUsername\nAnn Lee\tu1\nKen Ito\tu2\nEva Roy\tu3\n"),
        ("ids.csv", "\ufeffu1\nu2\nu3\nu1\n"),
        ("ids.csv", "Biology 101 class\nMatrikel\nu1\nu2\nu3\n"),
        ("ids.csv", "u1;Ann Lee\nu2;Ken Ito\nu3;Eva Roy\n"),
        ("ids.csv", "Student,Student ID\nAnn Lee,u1\nKen Ito,u2\nEva Roy,u3\n"),
        ("ids.csv", "Name,Login ID,Role\nA,u1,Student\nB,u2,Student\nC,u3,\nD,t1,Teacher\n"),
        ("ids.csv", "First name,Last name,ID number,Email address\nA,B,,u1\nC,D,,u2\nE,F,,u3\n"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*left out 1 row")
def test_roster_is_read_from_each_file_format(write_file, name, text):
    assert read_roster(write_file(text, name)).index.tolist() == ["u1", "u2", "u3"]


def test_roster_is_read_from_objects_and_headerless_workbook(tmp_path):
    ids = [101, 102, 103]
    pd.DataFrame(ids).to_excel(tmp_path / "ids.xlsx", header=False, index=False)
    tables = [pd.DataFrame({"Matrikel": ids}), pd.DataFrame({"group": 1}, ids)]
    for source in [ids, pd.Series(ids), pd.Index(ids), *tables, tmp_path / "ids.xlsx"]:
        assert read_roster(source).index.tolist() == ["101", "102", "103"]


@pytest.mark.parametrize("text", ["Name\nAnn Lee\nKen Ito\nEva Roy\nTom Day\n", "Participants\n"])
def test_roster_without_ids_names_the_setting(write_file, text):
    with pytest.raises(lw.InputError, match="Set roster") as error:
        read_roster(write_file(text))
    assert error.value.setting == "roster"
