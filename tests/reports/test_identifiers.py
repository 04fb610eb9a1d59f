"""Which texts identify a student, and which only share a number or a word with one."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.students.document_check import DocumentChecker
from lector_widgets.students.identifiers import IdentifierIndex
from lector_widgets.students.pseudonyms import Redactor

IDS = ["u7703", "ab12", "s1234567", "jsmith92@uni.example", "kwabenao", "20481357"]
IDS += ["12", "2024", "teacher", "student1", "100000"]
NAMES = ["Mark Bayes", "Müller, José Luis", "山田 太郎", "佐藤花子", "김민수", "An Do", "Grace"]
NAMES += ["Test Student", "Points Possible"]
GIVEN_NAMES = ["Mark", "Anna", "Omar", "Yuki", "Lena", "Ravi", "Chloe", "Tom"]


def find_violation(ids, *pages, name="week1", names=()):
    return DocumentChecker(IdentifierIndex(ids, names)).find_violation(name, pages)


def format_sheet(ids, heading="Final grades", separator="\n"):
    rows = (f"{student} {40 + 7 * index % 60}" for index, student in enumerate(ids))
    return f"{heading}\n{separator.join(rows)}"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "u7703",
            "U7703-iPad",
            "ｕ７７０３",
            "report_u7703",
            "essayu7703",
            "u77\u200b03",
            "AB12:",
        ),
        *("1234567 88", "JSmith92", "by kwabenao", "20481357,85", "提出者u7703です"),
        *("MARK BAYES", "Bayes, Mark", "mark.bayes", "MarkBayes", "Bayes\nMark", "Jose Muller"),
        *("José Luis Müller", "山田太郎さん", "太郎　山田", "佐藤 花子", "김민수는"),
        *("Student ID: 12", "学籍番号：２０２４"),
    ],
)
def test_identifier_is_found_in_any_spelling(text):
    assert find_violation(IDS, f"Notes\n{text}", names=NAMES)


@pytest.mark.parametrize(
    "text",
    [
        *("page 12 of 2024", "p = 0.20481357", "n = 100000", "u77031", "120481357", "3fab12c9"),
        *(
            "Bayes' theorem",
            "Mark the answer",
            "grace period",
            "ask your teacher",
            "do an exercise",
        ),
        *("student1 = Student()", "the t-test, Student's", "20 points possible", "山田線"),
    ],
)
def test_ambiguous_identifier_alone_is_not_a_violation(text):
    assert find_violation(IDS, text, name="Bayes 12 2024", names=NAMES) is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [("u7703_essay", True), ("4711_essay", True), ("homework_12", False), ("stats4711", False)],
)
def test_file_name_is_checked(name, expected):
    assert bool(find_violation([*IDS, "4711"], "Mitosis", name=name)) == expected


@pytest.mark.parametrize("separator", ["\n", " "])
@pytest.mark.parametrize(
    "ids",
    [
        range(1, 7),
        range(1, 21),
        range(101, 131),
        range(2001, 2025),
        [f"s{number:02}" for number in range(1, 21)],
        random.Random(0).sample(range(1000, 9999), 25),
    ],
)
def test_grade_sheet_of_short_ids_is_found(ids, separator):
    ids = list(map(str, ids))
    assert find_violation(ids, format_sheet(ids, separator=separator))
    if separator == "\n" and len(ids) > 10:
        assert find_violation(ids, format_sheet(ids, heading="Spring"))


def test_partial_and_multi_page_lists_are_found():
    ids = [str(number) for number in range(1, 301)]
    pages = [
        format_sheet(ids[start : start + 30], "" if start else "Marks", " ")
        for start in range(0, 300, 30)
    ]
    assert find_violation(ids, *pages)
    assert find_violation(ids, format_sheet(ids[40:80:2]))
    assert find_violation(ids[100:], "Students who resit: 103, 147, 152, 211, 288")
    sparse_ids = list(map(str, random.Random(1).sample(range(1000, 9999), 200)))
    assert find_violation(sparse_ids, "Room B: " + " ".join(sparse_ids[:6]))


def test_list_of_given_names_is_found():
    names = [f"{name} Okafor{suffix}" for name, suffix in zip(GIVEN_NAMES, "abcdefgh", strict=True)]
    assert find_violation([], format_sheet(GIVEN_NAMES, "Spring"), names=names)
    assert find_violation([], "Group 1: " + ", ".join(GIVEN_NAMES), names=names)
    sentence = "Mark sends Anna a key, which Omar, a spy, sells to Yuki before Lena tells Ravi."
    assert find_violation([], sentence, names=names) is None


@pytest.mark.parametrize("class_size", [20, 60, 300])
@pytest.mark.parametrize(
    "text",
    [
        "Exam scores of ten students\n3, 5, 7, 8, 10, 12, 14, 15, 18, 19",
        "IQ scores of students\n95 104 111 118 123 131 142",
        "Grades\n" + "\n".join(f"{number}. Rule" for number in range(1, 9)),
        "Student Hours Score\n" + "\n".join(f"{row} {row + 0.5} {70 + row}" for row in range(1, 9)),
        "Sieve\n" + " ".join(map(str, range(2, 50))),
    ],
)
def test_lecture_data_is_not_a_list(text, class_size):
    assert find_violation(map(str, range(1, class_size + 1)), text) is None


@pytest.mark.parametrize("language", ["en", "ja"])
def test_demo_decks_pass_with_ambiguous_ids(language):
    ids = [*map(str, [*range(1, 61), *range(2001, 2030)]), "teacher", "admin"]
    checker = DocumentChecker(IdentifierIndex(ids, NAMES))
    for material, deck in lw.demo_course(language).slides.decks.items():
        assert checker.find_violation(material, [slide.text for slide in deck.slides]) is None


@given(st.text(max_size=20), st.text(max_size=20), st.sampled_from(["u7703", "Ｕ7703", "山田太郎"]))
def test_redacted_text_has_no_identifier(before, after, identifier):
    index = IdentifierIndex(IDS, NAMES)
    redacted = Redactor(index).redact_text(f"{before} {identifier} {after}")
    assert "[hidden " in redacted
    assert index.find_distinctive(redacted) == []


def test_redaction_keeps_labels_distinct_and_stable():
    redactor = Redactor(IdentifierIndex([f"u{number}" for number in range(7000, 9000)]))
    labels = [f"u{number}-iPad" for number in range(7000, 9000)]
    redacted = [*map(redactor.redact_text, labels)]
    assert len(set(redacted)) == len(labels)
    assert all(label.endswith("]-iPad") for label in redacted)
    assert redacted == [*map(redactor.redact_text, labels)]


def test_quoted_short_id_is_redacted_in_a_message():
    message = Redactor(IdentifierIndex(["12"])).redact_message(
        "Left out 12 students: '12', 'a_12'."
    )
    assert message.startswith("Left out 12 students: [hidden ")
    assert message.count("12") == 1
