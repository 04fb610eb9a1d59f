"""Classification of the headings of a gradebook or class list."""

import re
import unicodedata
from collections.abc import Sequence

from lector_widgets.tables import Column
from lector_widgets.tables.header import is_header
from lector_widgets.tables.schema import STUDENT_COLUMN

INSTITUTION_ID_HEADINGS = (
    *("SIS User ID", "ID number", "ID-Nummer", "Número de ID", "Numéro d'identification"),
    *("Número de identificação", "Codice identificativo", "ID-nummer"),
)
"""The id columns of Canvas and Moodle, which are blank for a student enrolled manually."""

STUDENT_ID = STUDENT_COLUMN.with_aliases(
    *INSTITUTION_ID_HEADINGS,
    *("student number", "student no", "IDナンバ", "SIS ID", "SIS Login ID", "login id", "login"),
    *("ユーザ名", "ID", "email address", "email", "メールアドレス"),
    *("E-Mail-Adresse", "Dirección de correo", "Adresse de courriel", "Endereço de email"),
    *("Indirizzo email", "E-mailadres"),
)
"""The headings of student ids, in order of preference."""

FULL_NAME_HEADINGS = ("name", "full name", "student name", "user full name", "氏名", "名前")
FIRST_NAME_HEADINGS = (
    "first name",
    "given name",
    "forename",
    "名",
    "Vorname",
    "Prénom",
    "Nombre",
    "Nome",
    "Voornaam",
)
LAST_NAME_HEADINGS = (
    "last name",
    "surname",
    "family name",
    "姓",
    "Nachname",
    "Nom de famille",
    "Nom",
    "Apellido(s)",
    "Sobrenome",
    "Apelido",
    "Cognome",
    "Achternaam",
)
ROLE_HEADINGS = ("role", "roles", "ロール")

_OVERALL = re.compile(
    r"(overall|final|course)(score|marks?|grade|result|total|points|percentage)|overall"
    r"|total(score|marks?|points)|weightedtotal|コース合計|総合(点|得点|評価|成績)|最終(点|得点|評価|成績)"
    # Moodle's "Course total" in other languages
    r"|kursgesamt|total(delcurso|ducours|docurso|dadisciplina|curs)|totale(del)?corso|cursustotaal"
    r"|kurzusösszegezve|итогопокурсу|итоговаяоценказакурс|课程总分|課程總分"
)
_RESULT = re.compile(r"score|points|marks?|result|(letter)?grade|点数|得点|評点|成績|評価|評語")
_COMPONENT = re.compile(
    r"\b(scores?|marks?|grades?|points|results?|exam|final|total|percent(age)?)\b|試験|合計|点"
)
_NOT_RESULT = re.compile(r"\b(max|maximum|possible|date|time|comments?|feedback|level)\b|満点|配点")
_QUALIFIER = re.compile(r"\s*[(\[].*|\s*(/|out of)\s*\d+\s*$")
_MOODLE_ITEM = re.compile(r".+\S ?[(（]([^()（）\d]+)[)）]")  # "Quiz: Week 1 (Real)"
_MAXIMUM = re.compile(r"(?:out of|/|max\.?|total pts:)\s*(\d+)\b(?!/)|(\d+)点満点")


def find_columns(header: Sequence[str], headings: Sequence[str]) -> list[int]:
    """Return the indices of the columns that have one of `headings`, in the order of `headings`."""
    columns = [Column(heading) for heading in headings if is_header(header, [Column(heading)])]
    indices = [
        index
        for column in columns
        for index, heading in enumerate(header)
        if is_header([heading], [column])
    ]
    return list(dict.fromkeys(indices))


def is_canvas_header(header: Sequence[str]) -> bool:
    """Return whether `header` is that of a Canvas gradebook, whose `Student` column holds names."""
    has_sis_id = bool(find_columns(header, ("SIS User ID", "SIS Login ID")))
    has_section = is_header(header, [Column("Student"), Column("ID"), Column("Section")])
    return find_columns(header[1:3], ["ID"]) != [] and (has_sis_id or has_section)


def find_moodle_items(header: Sequence[str]) -> list[int]:
    """Return the indices of the grade columns of a Moodle gradebook, or none for another table.

    In every language the two names come first, and each grade item ends in its display type.
    """
    matches = {i: _MOODLE_ITEM.fullmatch(heading.strip()) for i, heading in enumerate(header)}
    indices = [index for index, match in matches.items() if match and index > 1]
    if not indices or not all(header[:2]):
        return []
    known_names = find_columns(header[:2], (*FIRST_NAME_HEADINGS, *LAST_NAME_HEADINGS))
    if len(known_names) == 2:
        return indices if _find_named_results(header) or _has_activity(header, indices) else []
    display_types = [match[1] for index in indices if (match := matches[index])]
    # Only the time of the download follows the items.
    is_export = indices == list(range(indices[0], len(header) - 1)) and _has_activity(
        header, indices
    )
    is_repeated = len(set(display_types)) < len(display_types)
    has_id_first = is_header(header[:2], [STUDENT_ID])
    return indices if is_export and is_repeated and not has_id_first else []


def find_override_column(header: Sequence[str], index: int) -> int | None:
    """Return the column of a Canvas gradebook whose cells, if any, replace those at `index`."""
    heading = re.sub("^Final (?=Score|Grade)", "Override ", header[index].strip())
    is_overridable = is_canvas_header(header) and heading != header[index].strip()
    return next(iter(find_columns(header, [heading])), None) if is_overridable else None


def is_gradebook_header(header: Sequence[str]) -> bool:
    """Return whether `header` has a student id and a heading that denotes a course result."""
    has_result = is_header(header, [STUDENT_ID]) and _find_named_results(header)
    return bool(has_result or find_moodle_items(header))


def find_result_columns(header: Sequence[str]) -> list[int]:
    """Return the indices of the columns that can hold the course result.

    A heading such as `Overall` excludes components such as `Exam`; one such as `score` does not.
    """
    indices = _find_named_results(header)
    if not indices or any(_OVERALL.fullmatch(_normalize_heading(header[i])) for i in indices):
        return indices
    return sorted({*indices, *find_component_columns(header)})


def find_component_columns(header: Sequence[str]) -> list[int]:
    """Return the indices of the headings that contain a word for a result, such as `Exam mark`."""
    words = [re.sub(r"[\W_]+", " ", _fold_case(heading)) for heading in header]
    return [
        index
        for index, text in enumerate(words)
        if _COMPONENT.search(text) and not _NOT_RESULT.search(text)
    ]


def parse_heading_maximum(heading: str) -> float | None:
    """Return the maximum score that a heading such as `Exam (out of 70)` states."""
    match = _MAXIMUM.search(re.sub(r"\d+\s*/\s*\d+", "", _fold_case(heading)))
    return float(match[1] or match[2]) if match else None


def _has_activity(header: Sequence[str], indices: Sequence[int]) -> bool:
    return any(re.search(r"\w ?[:：]", header[index]) for index in indices)


def _find_named_results(header: Sequence[str]) -> list[int]:
    keys = [_normalize_heading(name) * (not name.endswith("(Feedback)")) for name in header]
    if is_canvas_header(header):
        # "Current Score" ignores unsubmitted work, and an assignment's heading ends in its id.
        final_indices = [
            index
            for index, key in enumerate(keys)
            if key in ("finalscore", "finalgrade") and not re.search(r"\(\d+\)$", header[index])
        ]
        if final_indices:
            return final_indices
    return [i for i, key in enumerate(keys) if _OVERALL.fullmatch(key) or _RESULT.fullmatch(key)]


def _normalize_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", _QUALIFIER.sub("", _fold_case(heading)))


def _fold_case(heading: str) -> str:
    return unicodedata.normalize("NFKC", heading).casefold()
