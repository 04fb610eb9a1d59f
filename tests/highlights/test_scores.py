import pandas as pd
import pytest

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.highlights.scores import compute_section_scores, read_scores


@pytest.fixture
def write_quiz_file(tmp_path):
    def write_text(text):
        (tmp_path / "quiz.csv").write_text(text, encoding="utf-8")
        return tmp_path / "quiz.csv"

    return write_text


def test_section_scores_keep_ids_as_text(write_quiz_file):
    scores = read_scores(write_quiz_file("userid;contentsid;score\n007;1;0,667\n008;1;１\n"))
    assert scores.to_dict("list") == {
        "student": ["007", "008"],
        "section": ["1", "1"],
        "score": [0.667, 1],
    }


def test_answers_are_averaged(write_quiz_file):
    path = write_quiz_file(
        "学籍番号,教材,設問,正誤,科目\na,s,1,○,生物\na,s,2,×,生物\nb,s,1,true,生物\n"
    )
    answers = read_scores(path)
    assert list(answers) == ["student", "section", "score", "question", "subject"]
    assert compute_section_scores(path).to_numpy().tolist() == [["a", "s", 0.5], ["b", "s", 1]]
    pd.testing.assert_frame_equal(read_scores(answers), answers)


def test_blank_scores_are_dropped_with_warning():
    table = pd.DataFrame({"student": [1, 2], "section": "s", "score": [None, 3]})
    with pytest.warns(InputWarning, match="left out 1 row"):
        assert read_scores(table)["student"].tolist() == ["2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student,section\na,s", "no 'score' column"),
        ("student,section,score\na,s,", "is blank"),
        ("student,section,score\na,s,good", "line 2: the score 'GOOD'"),
        ("student,section,score\na,,1", "line 2: this score has no section"),
        ("student,section,score\na,s,1\nTotal,,1", "line 3: 'Total' looks like a summary"),
        ("student,section,question,correct\na,s,q,2", "neither right nor wrong"),
    ],
)
def test_read_scores_raises_when_table_is_invalid(write_quiz_file, text, message):
    with pytest.raises(InputError, match=message):
        read_scores(write_quiz_file(text))
