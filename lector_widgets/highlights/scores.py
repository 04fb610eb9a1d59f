"""Reading of quiz scores, per section or per answer."""

import warnings
from collections.abc import Collection, Iterable

import pandas as pd
import polars as pl

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count
from lector_widgets.highlights.text_sources import match_sections
from lector_widgets.reading.cell_parsing import (
    get_numbered_rows,
    normalize_result,
    nullify_missing,
    parse_decimal,
    reject_invalid_rows,
    reject_summary_rows,
    to_pandas,
)
from lector_widgets.reading.student_ids import map_to_first_spelling, match_student_ids
from lector_widgets.tables import Column, Source, read_table
from lector_widgets.tables.schema import MATERIAL_COLUMN, STUDENT_COLUMN
from lector_widgets.validation import make_id_mismatch_error

SCORE_COLUMNS = (
    STUDENT_COLUMN,
    Column("section", ("section_id", "セクション", "節", *MATERIAL_COLUMN.names, "source_id")),
    Column("score", ("quiz_score", "points", "点数", "得点", "スコア"), required=False),
    Column(
        "question", ("question_id", "item", "問題ID", "問題番号", "問題", "設問"), required=False
    ),
    Column("correct", ("is_correct", "正誤", "正答", "正解"), required=False),
    Column("subject", ("course_topic", "course", "科目", "教科"), required=False),
)
_ANSWER_VALUES = {
    **dict.fromkeys(("TRUE", "YES", "CORRECT", "RIGHT", "○", "〇", "◯", "正", "正解"), 1.0),
    **dict.fromkeys(("FALSE", "NO", "INCORRECT", "WRONG", "×", "✕", "誤", "不正解"), 0.0),
}


def read_scores(source: Source, *, encoding: str | None = None) -> pd.DataFrame:
    """Return `student`, `section` and `score`, with `question` and `subject` where given.

    `source` is a file or DataFrame with a `score` for each student and section, or with
    `question` and `correct` for each answer, whose `score` is then 0 or 1. `encoding` is the codec
    of a text file that is not UTF-8 or UTF-16, such as "cp932". It is detected by default.

    Example:
        >>> read_scores("quiz.csv").groupby("section")["score"].mean()
    """
    table = read_table(source, SCORE_COLUMNS, encoding)
    # With no question column, "correct" is probably a count, so "score" takes precedence.
    columns = table.cells.columns
    has_answers = "correct" in columns and ("question" in columns or "score" not in columns)
    column = "correct" if has_answers else "score"
    if column not in columns:
        raise InputError(
            f"{table.origin.name}: there is no 'score' column. Give student, section and score, "
            "or student, section, question and correct."
        )
    present = (name for name in ("question", "subject") if name in columns)
    optional = [name for name in present if table.cells[name].count()]
    keys, text = ["student", "section", *optional], pl.col("text")
    rows = get_numbered_rows(table).select(
        "number", nullify_missing(pl.col(keys)).name.keep(), text=normalize_result(pl.col(column))
    )
    reject_summary_rows(table, "student")
    scored = rows.drop_nulls("text").with_columns(score=parse_decimal(text))
    if scored.is_empty():
        raise InputError(f"{table.origin.name}: the {column!r} column is blank. Fill it in.")
    if has_answers:
        keyword_values = text.replace_strict(_ANSWER_VALUES, default=None)
        scored = scored.with_columns(pl.col("score").fill_null(keyword_values))
        cause = "{text!r} is neither right nor wrong. Write 1 or 0, or name the column 'score'."
        is_binary = pl.col("score").is_in([0.0, 1.0]).fill_null(False)
        reject_invalid_rows(table, scored, ~is_binary, cause)
    cause = "the score {text!r} is not a plain number. Write it as 72.5, or leave it blank."
    reject_invalid_rows(table, scored, pl.col("score").is_null(), cause)
    for key in keys:
        cause = f"this score has no {key}. Give one, or delete the row."
        reject_invalid_rows(table, scored, pl.col(key).is_null(), cause)
    if blank_count := len(rows) - len(scored):
        message = f"{table.origin.name}: left out {format_count(blank_count, 'row')} with no score."
        warnings.warn(message, InputWarning, stacklevel=2)
    student = pl.col("student").replace(map_to_first_spelling(scored["student"].unique().sort()))
    return to_pandas(scored.select(student, "section", "score", *optional))


def read_matched_scores(
    source: Source, student_ids: Iterable[str], section_names: Collection[str]
) -> pd.DataFrame:
    """Return `read_scores(source)` with ids spelled as in `student_ids` and `section_names`."""
    scores = read_scores(source)
    students = match_student_ids(scores["student"].unique(), student_ids)
    sections = match_sections(scores["section"].unique(), section_names, {})
    return scores.assign(
        student=scores["student"].map(lambda id_: students.get(id_, id_)),
        section=scores["section"].map(lambda name: sections.get(name, name)),
    )


def compute_section_scores(
    source: Source, student_ids: Iterable[str] = (), section_names: Collection[str] = ()
) -> pd.DataFrame:
    """Return `student`, `section` and the mean `score` of each pair's answers or attempts.

    Students and sections are spelled as in `student_ids` and `section_names`.
    """
    scores = read_matched_scores(source, student_ids, section_names)
    return scores.groupby(["student", "section"])["score"].mean().reset_index()


def validate_score_ids(scores: pd.DataFrame, column: str, highlight_ids: Collection[str]) -> None:
    """Raise `InputError` unless an id in `scores[column]` is one of `highlight_ids`."""
    if not scores[column].isin(list(highlight_ids)).any():
        ids = scores[column].unique()
        raise make_id_mismatch_error("scores", ids, "highlights", highlight_ids, id_type=column)
