"""`read_highlights`: reads the sources and texts, and anchors the highlights."""

import os
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Unpack

import pandas as pd

from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.formatting import format_names
from lector_widgets.highlights.anchoring import anchor_highlights
from lector_widgets.highlights.bookroll_markers import read_markers
from lector_widgets.highlights.formats import HighlightRecords
from lector_widgets.highlights.formats.annotations import describe_partial_results
from lector_widgets.highlights.formats.sources import Sources, read_sources
from lector_widgets.highlights.formats.table import WordMatrix
from lector_widgets.highlights.highlights import UNANCHORED_COLUMNS, Highlights
from lector_widgets.highlights.sections import Section
from lector_widgets.highlights.text_sources import (
    TextSource,
    describe_unmatched_sections,
    load_sections,
    match_sections,
)
from lector_widgets.progress import create_progress_bar
from lector_widgets.reading.markers import MarkerLogOptions
from lector_widgets.reading.student_ids import map_to_first_spelling
from lector_widgets.slides import Slides
from lector_widgets.validation import validate_keywords

_NO_STUDENT, _NO_SECTION, _NO_TEXT = "no student is named", "no section is named", "no text matches"
_TABLE_DTYPES = {"student": "str", "section": "str", "start": "int64", "end": "int64"}


def read_highlights(
    source: object,
    text: "TextSource | None" = None,
    *,
    materials: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **log_options: Unpack[MarkerLogOptions],
) -> Highlights:
    """Read highlights, and anchor each one in its text.

    Highlights that cannot be anchored are listed in `Highlights.unanchored`, and partial exports in
    `Highlights.notes`, each with an `InputWarning`.

    Args:
        source: A table with `student`, `section`, and either `quote` or `start` and `end`; a
            Hypothesis, Perusall or OpenStax export; W3C annotations; a BookRoll log; xAPI, Caliper
            or Open edX events; a binary matrix of students × words; a list of those; or a dict of
            them by section name.
        text: The path of a file or directory, `Slides`, or a dict from section name to text (a str)
            or file (a Path). It is optional only for a matrix. A BookRoll log needs slides.
        materials: A mapping from the source's section names to the names in `text`.
        encoding: The codec of text files that are not UTF-8 or UTF-16, such as `"cp932"`. It is
            detected by default.
        **log_options: For a BookRoll log, `date_order`, `page_timing`, `first_page`, `operations`
            and `id_matching`, as in `read_logs`.

    Returns:
        The `Highlights`.

    Raises:
        InputError: If a source or text cannot be read, or `text` is required and missing.

    Example:
        >>> highlights = read_highlights("hypothesis.json", text="chapters/")
        >>> highlights.table  # student, section, start, end, colour, similarity
    """
    validate_keywords("read_highlights", log_options, MarkerLogOptions.__annotations__)
    sources = read_sources(source, encoding, log_options.get("date_order"))
    mapping = {str(name): str(target) for name, target in (materials or {}).items()}
    sections = _create_placeholders(sources) if text is None else load_sections(text, encoding)
    decks = {name: section.deck for name, section in sections.items() if section.deck}
    slides = text if isinstance(text, Slides) else Slides(decks) if decks else None
    is_single_file = isinstance(text, str | os.PathLike) and os.path.isfile(text)  # noqa: PTH113
    copies = slides.copies if slides is not None else {}
    advice = _resolve_section_names(sources.records, sections, mapping, copies, is_single_file)
    converted = [_convert_matrix(matrix, sections, mapping, sources) for matrix in sources.matrices]
    record_sets = sources.records + converted
    if sources.marker_logs:
        if slides is None:
            raise InputError(
                "BookRoll's markers lie on slides. In Python, pass text=read_slides(...)."
            )
        markers = read_markers(
            sources.marker_logs, slides, mapping, encoding=encoding, **log_options
        )
        record_sets.append(HighlightRecords(markers))

    rows = pd.concat([records.rows for records in record_sets], ignore_index=True)
    students = sorted(set().union(*(records.students for records in record_sets)))
    canonical_ids = map_to_first_spelling(students)
    rows["student"] = rows["student"].map(canonical_ids).astype("string")
    rows["reason"] = rows["reason"].mask(rows["student"].isna(), _NO_STUDENT)
    anchors = _anchor_rows(rows, sections)
    rows["reason"] = rows["reason"].fillna(anchors["reason"])
    anchored = rows.assign(**anchors.drop(columns="reason"))[rows["reason"].isna()]
    table = anchored[[*_TABLE_DTYPES, "colour", "similarity"]].astype(_TABLE_DTYPES)
    is_duplicate = table.duplicated([*_TABLE_DTYPES, "colour"])
    repeats = Counter({"repeat": int(is_duplicate.sum())})
    highlights = Highlights(
        sections,
        table[~is_duplicate].reset_index(drop=True),
        slides,
        students=sorted(set(canonical_ids.values())),
        unanchored=rows.loc[rows["reason"].notna(), UNANCHORED_COLUMNS].reset_index(drop=True),
        skipped=sum((records.skipped for records in record_sets), repeats),
        notes=describe_partial_results([page for records in record_sets for page in records.pages]),
    )
    for note in highlights.notes:
        warnings.warn(note, InputWarning, stacklevel=2)
    if len(highlights.unanchored):
        message = f"{highlights.losses()} {advice}".strip()
        warnings.warn(f"{message} In Python, see .unanchored.", InputWarning, stacklevel=2)
    return highlights


def _create_placeholders(sources: Sources) -> dict[str, Section]:
    if sources.records or sources.marker_logs:
        raise InputError(
            "Highlights need the text that was read. In Python, pass text= a file, a directory, "
            "Slides, or a dict from each section's name to its text."
        )
    matrices = {matrix.section or "text": matrix for matrix in sources.matrices}
    return {name: matrix.create_placeholder_section(name) for name, matrix in matrices.items()}


def _resolve_section_names(
    record_sets: list[HighlightRecords],
    sections: dict[str, Section],
    mapping: dict[str, str],
    copies: Mapping[str, str],
    is_single_file: bool,
) -> str:
    """Replace section names by their texts' names in place, and return advice on unmatched ones."""
    columns = (records.rows["section"].dropna().unique() for records in record_sets)
    source_names = list(dict.fromkeys(name for column in columns for name in column))
    names = match_sections(source_names, sections, mapping, copies)
    for records in record_sets:
        titles = records.rows[["section", "section_title"]].dropna().drop_duplicates()
        matches = match_sections(titles["section_title"], sections, mapping, copies)
        names = {
            name: matches[title] for name, title in titles.to_numpy() if title in matches
        } | names
    only_name = next(iter(sections)) if len(sections) == 1 else None
    # A quote can verify that the only text is the right one; offsets cannot.
    has_quotes = all(records.rows["quote"].notna().all() for records in record_sets)
    if only_name is not None and len(source_names) == 1 and (is_single_file or has_quotes):
        names = {source_names[0]: only_name}
    unmatched = [name for name in source_names if name not in names]
    advice = describe_unmatched_sections(unmatched, sections) if unmatched else ""
    if unmatched and not names:
        raise SettingError(advice, "materials", sections)
    for records in record_sets:
        rows, is_unnamed = records.rows, records.rows["section"].isna()
        if only_name is None and len(rows) and is_unnamed.all():
            raise InputError(
                f"{rows['place'].iloc[0]}: no section is named, and the texts are "
                f"{format_names(sections)}. Add a 'section' column, or give one text."
            )
        rows.loc[rows["section"].isin(unmatched), "reason"] = _NO_TEXT
        rows["section"] = rows["section"].map(lambda name: names.get(name, name)).astype("string")
        rows.loc[is_unnamed, "reason" if only_name is None else "section"] = (
            only_name or _NO_SECTION
        )
    return advice


def _convert_matrix(
    matrix: WordMatrix, sections: dict[str, Section], mapping: dict[str, str], sources: Sources
) -> HighlightRecords:
    """Return a matrix's highlights, and align the words of its entry in `sections` with it."""
    if len(sources.matrices) > 1 and matrix.section is None:
        raise InputError("Specify each matrix's section, as in {'chapter 1': matrix}.")
    source_name = matrix.section or "text"
    name = match_sections([source_name], sections, mapping).get(source_name)
    if name is None and len(sections) == len(sources.matrices) == 1:
        [name] = sections
    if name is None:
        advice = describe_unmatched_sections([source_name], sections)
        raise SettingError(f"{matrix.origin}: {advice}", "materials", sections)
    sections[name] = matrix.align_section(sections[name])
    return matrix.to_records(sections[name])


def _anchor_rows(rows: pd.DataFrame, sections: dict[str, Section]) -> pd.DataFrame:
    pending = rows[rows["reason"].isna()]
    with create_progress_bar(int(pending["quote"].count()), "Anchoring", "quote") as bar:
        anchors = [
            anchor_highlights(sections[str(name)], group, bar.update)
            for name, group in pending.groupby("section")
        ]
    columns = ["start", "end", "similarity", "reason"]
    return (pd.concat(anchors) if anchors else pd.DataFrame(columns=columns)).reindex(rows.index)
