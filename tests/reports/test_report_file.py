import shutil

import pytest

import lector_widgets as lw
from lector_widgets.cli import main
from lector_widgets.widgets.html_export import exporter
from tests.reports.report_fixtures import MARKUP, SECRET, DecodedReport


@pytest.fixture
def view(course):
    return lw.ReadingView(course.logs)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("notes.html", "not a Lector report"),
        ("directory.html", "not a Lector report"),
        ("report.pdf", "ends in .html"),
        ("absent/report.html", "Create it first"),
    ],
)
def test_save_html_raises_when_path_is_invalid_or_not_a_report(view, tmp_path, name, message):
    (tmp_path / "notes.html").write_text("<!doctype html>mine")
    (tmp_path / "directory.html").mkdir()
    with pytest.raises(lw.InputError, match=message):
        view.save_html(tmp_path / name)
    assert (tmp_path / "notes.html").read_text() == "<!doctype html>mine"


def test_save_html_keeps_previous_report_when_interrupted(view, tmp_path, monkeypatch):
    path = view.save_html(tmp_path / "報告 1.html", title="first")
    assert "<title>second</title>" in view.save_html(path, title="second").read_text("utf-8")

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(exporter, "_compute_response", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        view.save_html(path, title="third")
    assert list(tmp_path.iterdir()) == [path]
    assert "<title>second</title>" in path.read_text("utf-8")


def test_report_escapes_markup_in_title_and_ids(view, tmp_path):
    report = DecodedReport(view.save_html(tmp_path / "r.html", name_students=True, title=MARKUP))
    assert "<img" not in report.html
    assert report.get_state()["student"] is None
    assert report.get_state()["_students"][0].endswith(MARKUP)


def test_report_omits_only_images_when_deck_is_deleted(course, tmp_path):
    deck = shutil.copy(next(course.folder.glob("*.pdf")), tmp_path / "deleted.pdf")
    explorer = lw.SlideExplorer(lw.extract_topics(lw.read_slides(deck), "structure"))
    deck.unlink()
    with pytest.warns(lw.InputWarning, match="Part of the SlideExplorer is left out"):
        report = DecodedReport(explorer.save_html(tmp_path / "r.html"))
    assert report.get_response("topic_names")["names"] == explorer.topics.names
    assert not report.contains(str(tmp_path))


def test_report_command_saves_dashboard(course, tmp_path, capsys):
    directory, output = tmp_path / "統計 <b>", tmp_path / "out.html"
    directory.mkdir()
    shutil.copy(course.folder / "events.csv", directory)
    assert main(["report", str(directory), "-o", str(output)]) == 0
    assert "with no student id" in capsys.readouterr().err
    report = DecodedReport(output)
    assert set(report.index) == {"main", "reading", "students", "jumps"}
    assert "<h1>統計 &lt;b&gt;</h1>" in report.html
    assert not report.contains(SECRET)
    assert main(["report", str(directory), "-o", str(directory / "events.csv")]) == 1
    assert "ends in .html" in capsys.readouterr().err


def test_rename_students_preserves_activity(course):
    logs = course.logs.select(students=course.logs.students[:2])
    first, second = logs.students
    renamed = logs.rename_students({first: "z", second: "a"})
    assert renamed.students == ["a", "z"]
    assert renamed.activity().loc["z"].tolist() == logs.activity().loc[first].tolist()
    with pytest.raises(lw.InputError, match="two students one id"):
        logs.rename_students({first: second})
