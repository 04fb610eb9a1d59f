"""Column schemas of the input tables, and the canonical names of operations."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace

from lector_widgets.errors import SettingError
from lector_widgets.formatting import format_names
from lector_widgets.tables import Column
from lector_widgets.tables.schema import MATERIAL_COLUMN, STUDENT_COLUMN

_LECTURE_COLUMN = Column("lecture", ("week", "lecture_id", "lecture_no", "講義", "講義回", "回"))

_LOG_FIELDS = (
    STUDENT_COLUMN,
    MATERIAL_COLUMN,
    Column("operation", ("operationname", "操作", "操作名")),
    Column("page", ("pageno", "page_n", "page_number", "ページ", "ページ番号")),
    # `time` is listed late, so that a time of day in it never hides a full date and time.
    Column("eventtime", ("operation_date", "timestamp", "datetime", "time", "日時", "操作日時")),
    Column("date", ("日付",), required=False),
    Column("device", ("devicecode", "端末"), required=False),
    Column("name", ("contents_name", "material_name", "教材名"), required=False),
    Column("description", required=False),
    Column("marker_position", required=False),
    Column("marker_color", ("marker",), required=False),
)
EVENT_COLUMNS = tuple(replace(column, repeats=column.name != "eventtime") for column in _LOG_FIELDS)
OMITTABLE_COLUMNS = ("operation", "page")
MARKER_COLUMNS = (*EVENT_COLUMNS, Column("marker_text", required=False))
LECTURE_COLUMNS = (
    _LECTURE_COLUMN,
    Column("start", ("starttime", "開始", "開始時刻", "開始日時")),
    Column("end", ("endtime", "終了", "終了時刻", "終了日時")),
    Column("date", ("日付",), required=False),
)
MATERIAL_COLUMNS = (
    replace(_LECTURE_COLUMN, required=False),
    MATERIAL_COLUMN,
    Column("pages", ("page_count", "ページ数")),
)
GRADE_COLUMNS = (
    STUDENT_COLUMN,
    Column("score", ("final_score", "points", "点数", "得点", "評点"), required=False),
    Column("grade", ("final_grade", "letter_grade", "成績", "評価", "評語"), required=False),
)

# The paper's Table 2, in its order.
STANDARD_OPERATIONS = (
    *("OPEN", "CLOSE", "SEARCH", "NEXT", "PREV", "PAGE_JUMP"),
    *("ADD_BOOKMARK", "BOOKMARK_JUMP", "DEL_BOOKMARK"),
    *("ADD_MARKER", "DEL_MARKER", "ADD_MEMO", "DEL_MEMO", "CHANGE_MEMO"),
)
JUMPS = ("PAGE_JUMP", "BOOKMARK_JUMP", "MEMO_JUMP", "SEARCH_JUMP", "MARKER_JUMP")
# The values that the `operations` setting offers.
OPERATION_CHOICES = tuple(dict.fromkeys([*STANDARD_OPERATIONS, *JUMPS, "VIEW"]))

_KNOWN_OPERATIONS = (*STANDARD_OPERATIONS, *JUMPS, "GETIT", "NOTGETIT", "LINK_CLICK")
_KNOWN_OPERATION_PATTERN = re.compile(r"\w+_HW_MEMO|TIMER_\w+|QUIZ_ANSWER\w*")
_SPELLINGS = {name.replace("_", ""): name for name in _KNOWN_OPERATIONS} | {
    "JUMP": "PAGE_JUMP",
    "MARKER": "ADD_MARKER",
    "MEMO": "ADD_MEMO",
    "BOOKMARK": "ADD_BOOKMARK",
    "PREVIOUS": "PREV",
}

# Words that name the object of an operation, as in NEXT_PAGE and open_book, and add no meaning.
_PAGE_WORDS = "PAGE|SLIDE|TURN|FLIP|SWIPE|GO|MOVE|TO|BUTTON|CLICK"
_MATERIAL_WORDS = (
    "E?BOOK|MATERIAL|CONTENTS?|DOCUMENT|DOC|FILE|PDF|DECK|SLIDES|READER|VIEWER|READING"
)
_SYNONYMS = {
    name: re.compile(f"(?:{objects})*(?:{verbs})(?:{objects})*|{japanese}")
    for name, objects, verbs, japanese in (
        ("NEXT", _PAGE_WORDS, "NEXT|FORWARDS?|FWD", "次へ?|次の?ページへ?|進む|ページ送り"),
        (
            "PREV",
            _PAGE_WORDS,
            "PREV(?:IOUS)?|BACK(?:WARDS?)?",
            "前へ?|前の?ページへ?|戻る|ページ戻し",
        ),
        ("PAGE_JUMP", _PAGE_WORDS, "JUMP|GOTO", "(?:ページ)?ジャンプ"),
        ("OPEN", _MATERIAL_WORDS, "OPEN(?:ED)?", "(?:教材を)?開く"),
        ("CLOSE", _MATERIAL_WORDS, "CLOSED?|EXIT|QUIT", "(?:教材を)?閉じる"),
    )
}
_MATERIAL_VIEW = re.compile(
    f"(?:{_MATERIAL_WORDS}|RESOURCE|URL|PAGE)*(?:(?:VIEW|DOWNLOAD|ACCESS|VISIT|CLICK)(?:ED)?|READ)"
    f"(?:{_MATERIAL_WORDS}|RESOURCE|URL|PAGE)*|閲覧|表示|ダウンロード"
)
_PAGE_VIEW = re.compile("VIEW|READ|SHOW|DISPLAY|LOAD|VISIT|SCROLL|閲覧|表示")


def apply_headings(schema: tuple[Column, ...], columns: Mapping[str, str] | None) -> list[Column]:
    """Return `schema` with the user's headings from `columns` in place of the standard names.

    An empty heading for one of `OMITTABLE_COLUMNS` removes that column.
    """
    items = (columns or {}).items()
    headings = {"eventtime" if key == "time" else key: heading for key, heading in items}
    names = [column.name for column in schema]
    if unknown := [key for key in headings if key not in names]:
        valid_keys = ["time" if name == "eventtime" else name for name in names]
        raise SettingError(
            f"columns has the key {unknown[0]!r}. Its keys are {format_names(valid_keys, 12)}, "
            'and its values are your headings, as in {student = "Login"}.',
            "columns",
        )
    return [
        replace(column, required=True, heading=headings[column.name])
        if column.name in headings
        else column
        for column in schema
        if column.name not in OMITTABLE_COLUMNS or headings.get(column.name) != ""
    ]


def canonicalize_operation(spelling: str) -> str:
    """Return an operation's canonical name, such as `DEL_MARKER` for `DeleteMarker`."""
    name = re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", spelling).upper())
    name = re.sub(r"^DELETE", "DEL", name)
    return _SPELLINGS.get(re.sub(r"[\W_]", "", name), name)


def is_known_operation(operation: str) -> bool:
    """Return whether BookRoll is known to log `operation`."""
    return operation in _KNOWN_OPERATIONS or bool(_KNOWN_OPERATION_PATTERN.fullmatch(operation))


def find_synonym(operation: str) -> str | None:
    """Return the standard name of a canonical spelling such as NEXT_PAGE, if it has one."""
    letters = re.sub(r"[\W_]", "", operation)
    return next((name for name, pattern in _SYNONYMS.items() if pattern.fullmatch(letters)), None)


def is_material_view(operation: str) -> bool:
    """Return whether a canonical name, such as FILE_VIEWED, says that a material is displayed."""
    return bool(_MATERIAL_VIEW.fullmatch(re.sub(r"[\W_]", "", operation)))


def is_page_view(operation: str) -> bool:
    """Return whether a name says that the page in its row is displayed."""
    return bool(_PAGE_VIEW.search(operation)) and not find_synonym(operation)
