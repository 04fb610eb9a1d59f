import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.cli import main
from lector_widgets.demo import copy_notebooks, get_course_directory
from tests.course.graded_class import DECKS, hash_material, write_course
from tests.reports.report_fixtures import DecodedReport


def run_keyphrases(source, output, *options):
    return main(["keyphrases", str(source), "-o", str(output), *options])


def test_keyphrases_output_matches_api(english_topics, tmp_path):
    assert run_keyphrases(get_course_directory("en"), tmp_path / "out.csv") == 0
    expected = english_topics.keyphrases(5, by="slide")
    written = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(written, expected, check_dtype=False, atol=1e-4)


def test_keyphrases_warns_and_continues_when_deck_is_damaged(tmp_path, capsys):
    (tmp_path / "good.pdf").write_bytes(
        (get_course_directory("ja") / "03-recursion.pdf").read_bytes()
    )
    (tmp_path / "bad.pdf").write_bytes(b"%PDF-1.7 and no more")
    output = tmp_path / "out.csv"
    for _ in range(2):  # its own output may be written over
        assert run_keyphrases(tmp_path, output, "--method", "structure", "--by", "material") == 0
    assert "lector: warning: bad.pdf" in capsys.readouterr().err
    assert "基底条件" in set(pd.read_csv(output)["topic"])


def test_keyphrases_does_not_overwrite_input(recursion_slides, tmp_path, capsys):
    table = tmp_path / "slides.csv"
    recursion_slides.table.to_csv(table, index=False)
    before = table.read_bytes()
    assert run_keyphrases(table, table) == 1
    assert "holds something else" in capsys.readouterr().err
    assert table.read_bytes() == before


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("missing", "out.csv", "does not exist"),
        (".", "out.xlsx", "ends in .csv"),
        (".", "missing/out.csv", "no directory"),
    ],
)
def test_keyphrases_prints_one_line_when_input_is_invalid(tmp_path, capsys, source, output, cause):
    assert run_keyphrases(tmp_path / source, tmp_path / output) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_copy_notebooks_keeps_edited_files(tmp_path):
    tour = copy_notebooks(tmp_path / "tour")[0]
    tour.write_text("mine")
    assert copy_notebooks(tmp_path / "tour")[0].read_text() == "mine"


def test_demo_course_raises_when_language_is_unknown():
    with pytest.raises(lw.InputError, match="'en' or 'ja'"):
        lw.demo_course("fr")


def test_report_asks_for_rule_and_accepts_it_as_option_or_setting(tmp_path, capsys):
    directory = write_course(tmp_path / "course", 'method = "structure"', hash_material)
    command = ["report", str(directory), "-o", str(tmp_path / "report.html")]
    assert main(command) == 1
    error = capsys.readouterr().err
    assert "Set at_risk" in error
    assert "lector.toml, in the course's directory, or give --at-risk" in error
    assert not (tmp_path / "report.html").exists()

    mapping = [f"--materials={hash_material(deck)}={deck}" for deck in DECKS]
    assert main([*command, "--at-risk", "< 10", *mapping]) == 0
    assert DecodedReport(tmp_path / "report.html").contains("At risk means a score under 10")
    (directory / "lector.toml").write_text('method = "structure"\nat_risk = "== 6"')
    assert main(command) == 0
    assert DecodedReport(tmp_path / "report.html").contains("At risk means a score of 6")


def test_commands_name_skipped_files(tmp_path, capsys):
    directory = write_course(tmp_path / "course", 'method = "binary"')
    for table in directory.glob("*.csv"):
        table.rename(table.with_suffix(".csv.gz" if table.stem == "log" else ".docx"))
    for _ in range(2):  # the first report is no skipped file of the second
        assert main(["report", str(directory), "-o", str(directory / "report.html")]) == 0
        assert "skipped 2 files: 'grades.docx', 'log.csv.gz'" in capsys.readouterr().err
    assert run_keyphrases(directory, tmp_path / "out.csv") == 0
    assert "'grades.docx'" in capsys.readouterr().err


def test_report_asks_for_grade_column(tmp_path, capsys):
    (tmp_path / "grades.csv").write_text("student,score,final_score\na,90,40\nb,30,85\n")
    assert main(["report", str(tmp_path), "-o", str(tmp_path / "report.html")]) == 1
    assert "or give --grade-column" in capsys.readouterr().err


def test_keyphrases_reads_course_settings_and_option_overrides_them(tmp_path):
    directory = write_course(tmp_path / "course", 'method = "tfidf"')
    for options, method in [([], "tfidf"), (["--method", "binary"], "binary")]:
        assert run_keyphrases(directory, tmp_path / "out.csv", *options) == 0
        expected = lw.read_course(directory, method=method).topics.keyphrases(5, by="slide")
        written = pd.read_csv(tmp_path / "out.csv")
        pd.testing.assert_frame_equal(written, expected, check_dtype=False, atol=1e-4)
