import pandas as pd
import pytest

import lector_widgets as lw
from tests.course.course_fixtures import ALL_TABLES, EVENTS, GRADES, LECTURES, SLIDES, write_tables

HASHED_EVENTS = EVENTS.replace({"contentsid": {"week1": "9f61", "week2": "03af"}})


def sum_seconds(course):
    return course.logs.reading_time().groupby("material")["seconds"].sum().to_dict()


def test_read_course_detects_tables_by_header_in_subdirectories(tmp_path):
    write_tables(tmp_path, grades=SLIDES, notes=pd.DataFrame({"<i>": [1]}))
    write_tables(tmp_path / "more", a=EVENTS[:6], b=EVENTS[6:], c=LECTURES, d=GRADES)
    course = lw.read_course(tmp_path)
    assert len(course.slides) == 7
    assert sum_seconds(course) == {"week1": 450, "week2": 60}
    assert len(course.logs.lectures) == 1
    assert course.grades["score"].to_dict() == {"s1": 80, "s2": 40}
    assert "12 events by 3 students" in repr(course)
    assert "class: 2 students; 1 log account not in the gradebook" in repr(course)
    assert "Skipped\n  notes.csv: no header" in repr(course)
    assert "needs" not in repr(course).partition("Highlight heatmap")[0]


def test_course_names_missing_inputs_when_it_has_only_decks(tmp_path):
    course = lw.read_course(write_tables(tmp_path, slides=SLIDES))
    assert "Topics: ready" in repr(course)
    assert "Study plans: needs logs, grades" in repr(course)
    with pytest.raises(
        lw.InputError, match=r"no reading logs\. Add a table with the columns userid"
    ):
        _ = course.logs
    with pytest.raises(lw.InputError, match=r"no grades\. Add"):
        _ = course.risk
    course.topics = lw.extract_topics(course.slides, "binary")
    assert isinstance(course.explore().widget("slides"), lw.SlideExplorer)


def test_course_opens_reading_view_when_it_has_only_logs(tmp_path):
    course = lw.read_course(write_tables(tmp_path, log=HASHED_EVENTS))
    assert sum_seconds(course) == {"9f61": 450, "03af": 60}
    assert isinstance(course.explore().widget("reading"), lw.ReadingView)
    assert "Topic preferences: needs decks\n" in repr(course)
    with pytest.raises(lw.InputError, match="holds no decks"):
        _ = course.topics


def test_preferences_use_the_course_logs_and_topics(tmp_path):
    course = lw.read_course(write_tables(tmp_path, **ALL_TABLES))
    course.topics = lw.extract_topics(course.slides, "binary")
    # Only page 2 of week1 has the topic: 120 of s1's 210 s, and 60 of s2's 240 s.
    preferences = course.preferences(n=["base case"])["base case"]
    assert preferences["s1"] / preferences["s2"] == pytest.approx((120 / 210) / (60 / 240))


def test_read_course_passes_options_to_read_logs(tmp_path):
    write_tables(tmp_path, export=EVENTS.rename(columns={"userid": "Login"}))
    course = lw.read_course(tmp_path, logs="export.csv", columns={"student": "Login"}, timeout=100)
    assert sum_seconds(course) == {"week1": 270, "week2": 60}
    assert "Skipped" not in repr(course)
    with pytest.raises(TypeError, match="no option 'time_out'"):
        lw.read_course(tmp_path, time_out=100)


def test_likely_decks_are_suggested_but_not_applied(tmp_path):
    course = lw.read_course(write_tables(tmp_path, slides=SLIDES, log=HASHED_EVENTS))
    suggestions = course.materials.set_index("material")["likely"].to_dict()
    assert suggestions == {"9f61": ["week1"], "03af": ["week2", "week1"]}
    assert sum_seconds(course) == {"9f61": 450, "03af": 60}
    assert "9f61: no deck; read up to page 3; perhaps" in repr(course)
    assert "Topic preferences: needs a logged material that matches a deck" in repr(course)


def test_page_counts_filter_suggestions_and_flag_other_editions(tmp_path):
    lengths = pd.DataFrame({"contentsid": ["9f61", "03af"], "pages": [5, 9]})
    write_tables(tmp_path, slides=SLIDES, log=HASHED_EVENTS, lengths=lengths)
    course = lw.read_course(tmp_path, materials={"03af": "week2"})
    assert "9f61: no deck; it has 5 pages; perhaps 'week1'\n" in repr(course)
    assert "03af: it has 9 pages, but 'week2' has 2" in repr(course)


def test_materials_match_by_mapping_then_id_then_name(tmp_path):
    names = HASHED_EVENTS["contentsid"].map({"9f61": "ＷＥＥＫ１.pdf", "03af": "week1"})
    write_tables(tmp_path, slides=SLIDES, log=HASHED_EVENTS.assign(contents_name=names))
    course = lw.read_course(tmp_path, materials={"03af": "week2.pdf"})
    matches = course.materials.set_index("material")
    assert matches["by"].to_dict() == {"9f61": "name", "03af": "mapping"}
    assert sum_seconds(course) == {"week1": 450, "week2": 60}


@pytest.mark.parametrize(
    ("mapping", "message"),
    [({"9f6": "week1"}, "'9f6', which is not in the logs"), ({"9f61": "wk"}, "not a deck")],
)
def test_logs_raise_when_materials_mapping_is_invalid(tmp_path, mapping, message):
    course = lw.read_course(
        write_tables(tmp_path, slides=SLIDES, log=HASHED_EVENTS), materials=mapping
    )
    assert message in repr(course)
    with pytest.raises(lw.InputError, match=message):
        _ = course.logs


def test_course_setting_selects_one_of_several_openla_courses(tmp_path):
    letter_grades = pd.DataFrame({"userid": ["s1", "s2"], "grade": ["A", "F"]})
    write_tables(tmp_path, Course_A_EventStream=EVENTS, Course_B_EventStream=EVENTS[:2])
    write_tables(tmp_path, Course_A_QuizScore=GRADES, Course_A_GradePoint=letter_grades)
    with pytest.raises(lw.InputError, match="holds the courses 'A', 'B'"):
        lw.read_course(tmp_path)
    course = lw.read_course(tmp_path, course="A")
    assert len(course.logs) == 12
    assert course.grades.loc["s2"].to_dict() == {"score": 40, "grade": "F"}
    assert "Course_B_EventStream.csv: it is not named Course_A_" in repr(course)


def test_conflicting_gradebooks_raise_but_logs_remain_usable(tmp_path):
    write_tables(tmp_path, log=EVENTS, final=GRADES, quiz=GRADES.assign(score=1))
    course = lw.read_course(tmp_path)
    with pytest.raises(lw.InputError, match=r"'final.csv', 'quiz.csv' each hold grades"):
        _ = course.grades
    assert "Risk: needs grades" in repr(course)
    with pytest.warns(lw.InputWarning, match="each hold grades"):
        assert course.reading_view()._grades is None
    assert lw.read_course(tmp_path, grades="quiz.csv").grades["score"].tolist() == [1, 1]


def test_read_course_ignores_other_files_when_given_a_deck(tmp_path):
    write_tables(tmp_path, slides=SLIDES, log=EVENTS)
    (tmp_path / "week1.md").write_text("---\nmarp: true\n---\n# Heaps\n\n---\n\n# Trees\n")
    course = lw.read_course(tmp_path / "week1.md")
    assert (course.name, course.folder, len(course.slides)) == ("week1.md", tmp_path, 2)
    with pytest.raises(lw.InputError, match="opened alone, without reading logs"):
        _ = course.logs
    assert len(lw.read_course(tmp_path / "week1.md", logs="log.csv").logs) == len(EVENTS)
    with pytest.raises(lw.InputError, match="is not a folder or a deck"):
        lw.read_course(tmp_path / "log.csv")


def test_read_course_raises_when_directory_is_empty_or_missing(tmp_path):
    with pytest.raises(lw.InputError, match="holds no decks and no tables"):
        lw.read_course(tmp_path)
    with pytest.raises(lw.InputError, match="is not a folder"):
        lw.read_course(tmp_path / "absent")


def test_html_repr_escapes_material_names(tmp_path):
    write_tables(tmp_path, slides=SLIDES, log=EVENTS.replace("week2", "<script>"))
    assert "&lt;script&gt;" in lw.read_course(tmp_path)._repr_html_()


def test_real_log_opens_in_reading_view(real_data):
    course = lw.read_course(real_data / "logs" / "icce2018")
    assert sum(sum_seconds(course).values()) == 217_599
    assert len(course.explore().widget("reading")._grades["labels"]) == 53
