"""Detection of each source's format, and dispatch to its reader."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import get_content_suffix
from lector_widgets.highlights.bookroll_markers import is_marker_log
from lector_widgets.highlights.formats import HighlightRecords
from lector_widgets.highlights.formats.annotations import load_json, read_annotations
from lector_widgets.highlights.formats.event_streams import (
    detect_stream_format,
    read_stream_highlights,
)
from lector_widgets.highlights.formats.table import (
    HIGHLIGHT_COLUMNS,
    WordMatrix,
    read_highlight_table,
    read_matrix,
    read_matrix_file,
)
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.platforms.json_events import StreamFormat
from lector_widgets.slides.formats import translate_os_errors
from lector_widgets.tables import SUFFIXES, Source, is_table_file
from lector_widgets.tables.header import is_header
from lector_widgets.tables.headerless import lacks_header

_JSON_SUFFIXES = (".json", ".jsonld")
_OFFSET_COLUMNS = [
    replace(c, required=True) for c in HIGHLIGHT_COLUMNS if c.name in ("student", "start")
]


@dataclass
class Sources:
    """The sources of highlights, grouped by the processing that they still need."""

    records: list[HighlightRecords] = field(default_factory=list)
    matrices: list[WordMatrix] = field(default_factory=list)
    marker_logs: list[Source] = field(default_factory=list)


def read_sources(
    source: object, encoding: str | None = None, date_order: DateOrder | None = None
) -> Sources:
    """Read one source, a list of them, or a mapping from a section's name to its source."""
    sources = Sources()
    for section, content in _read_contents(source, encoding, date_order):
        match content:
            case WordMatrix():
                sources.matrices.append(replace(content, section=section or content.section))
            case HighlightRecords():
                if section:
                    content.rows["section"] = pd.Series(section, content.rows.index, "string")
                sources.records.append(content)
            case _:
                sources.marker_logs.append(content)
    if not (sources.records or sources.matrices or sources.marker_logs):
        raise InputError("No highlights were given. Name a file, or pass a DataFrame.")
    return sources


def _read_contents(
    source: object, encoding: str | None, date_order: DateOrder | None
) -> Iterator[tuple[str | None, "HighlightRecords | WordMatrix | Source"]]:
    """Yield each source's content with its section name. Event streams are read together."""
    streams: defaultdict[tuple[str | None, StreamFormat], list[Path]] = defaultdict(list)
    for section, item in _flatten_sources(source):
        path = Path(item).expanduser() if isinstance(item, str | os.PathLike) else None
        if path and (stream := detect_stream_format(path)):
            streams[section, stream].append(path)
        else:
            yield section, _read_source(item, encoding)
    for (section, stream), paths in streams.items():
        records, marker_logs = read_stream_highlights(paths, stream, date_order)
        yield from (
            (section, content) for content in (records, *marker_logs) if content is not None
        )


def _flatten_sources(source: object) -> Iterator[tuple[str | None, object]]:
    """Yield each source with its section name, or None if it has no name."""
    data_types = (np.ndarray, pd.DataFrame, os.PathLike)
    if isinstance(source, Mapping) and all(
        isinstance(value, data_types) for value in source.values()
    ):
        yield from ((str(name), item) for name, item in source.items())
    elif not isinstance(source, list | tuple | Iterator):
        yield None, source
    elif (items := list(source)) and all(
        isinstance(entry, dict) and "target" in entry for entry in items
    ):
        yield None, items
    else:
        for item in items:
            yield from _flatten_sources(item)


def _read_source(source: object, encoding: str | None) -> "HighlightRecords | WordMatrix | Source":
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        with translate_os_errors(path):
            return _read_file(path, encoding)
    if isinstance(source, Mapping | list):
        return read_annotations(source, "The annotations")
    if isinstance(source, np.ndarray) or (isinstance(source, pd.DataFrame) and _is_matrix(source)):
        return read_matrix(source, "The matrix")
    if isinstance(source, pd.DataFrame):
        return source if is_marker_log(source) else read_highlight_table(source)
    raise InputError(
        f"Highlights cannot be read from {type(source).__name__}. Give a file's path, a "
        "DataFrame, a NumPy matrix, annotations, or a list of those."
    )


def _is_matrix(frame: pd.DataFrame) -> bool:
    if frame.empty or not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return False
    header = [str(name) for name in (*frame.index.names, *frame.columns)]
    # The header is not decisive: a matrix's index may be "student", and its columns any words.
    is_binary = frame.shape[1] > 3 and frame.isin([0, 1]).to_numpy().all()
    return bool(is_binary) or not is_header(header, _OFFSET_COLUMNS)


def _read_file(path: Path, encoding: str | None) -> "HighlightRecords | WordMatrix | Source":
    suffix = get_content_suffix(path)
    if path.is_dir():
        raise InputError(f"{path} is a directory. Name a file of highlights, or a list of files.")
    if suffix in _JSON_SUFFIXES:
        return read_annotations(load_json(path, encoding), str(path))
    if lacks_header(path, encoding=encoding):
        return read_matrix_file(path, encoding)
    if not is_table_file(path, encoding):
        suffixes = ", ".join([*sorted(SUFFIXES), *_JSON_SUFFIXES])
        raise InputError(
            f"{path}: this is not a file of highlights. Give one of "
            f"{suffixes}. In Python, pass what was read as text=."
        )
    return path if is_marker_log(path, encoding) else read_highlight_table(path, encoding)
