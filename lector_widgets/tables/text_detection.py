"""Detection of delimited tables among `.txt` files, most of which are prose or OCR output."""

import csv
from collections import Counter
from pathlib import Path

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import get_content_suffix, is_file
from lector_widgets.tables.schema import FORMATS, SEPARATORS, TEXT_SUFFIX

SAMPLE_CHARACTERS = 100_000  # within the csv module's field size limit
SAMPLE_LINES = 200
MIN_REGULAR_FRACTION = 0.8  # of the rows below the header, with about as many cells as it has
MAX_TITLE_ROWS = 10
MAX_HEADING_CHARACTERS = 200


def is_table_file(path: Path, encoding: str | None = None) -> bool:
    """Return whether a possibly compressed file has a table's suffix, or is a delimited `.txt`."""
    if (suffix := get_content_suffix(path)) != TEXT_SUFFIX:
        return suffix in FORMATS
    return is_file(path) and _is_delimited_text(path, encoding)


def _is_delimited_text(path: Path, encoding: str | None) -> bool:
    """Return whether a text file starts with a header and rows of as many cells."""
    from lector_widgets.tables.decoding import read_text_blocks  # chardet loads slowly

    try:
        text = next(read_text_blocks(path, head_only=True, encoding=encoding), "")
    except (InputError, OSError):
        return False
    lines = text[:SAMPLE_CHARACTERS].splitlines(keepends=True)[:SAMPLE_LINES]
    return any(_is_regular_grid(lines, separator) for separator in SEPARATORS)


def _is_regular_grid(lines: list[str], separator: str) -> bool:
    rows = [row for row in csv.reader(lines, delimiter=separator) if "".join(row).strip()]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return False
    width = widths.most_common(1)[0][0]
    headers = (index for index, row in enumerate(rows) if _is_header(row, width, separator))
    header_index = next(headers, len(rows))
    body = rows[header_index + 1 :]
    # Some programs omit the tabs of trailing empty cells.
    min_width = max(2, width // 2) if separator == "\t" else width
    regular_count = sum(len(row) >= min_width for row in body)
    is_regular = regular_count >= max(MIN_REGULAR_FRACTION * len(body), 1)
    return header_index <= MAX_TITLE_ROWS and is_regular


def _is_header(row: list[str], width: int, separator: str) -> bool:
    """Reject an indented line, a list item, and a sentence, which has spaces after its commas."""
    headings = [cell for cell in row if any(map(str.isalpha, cell))]
    is_sentence = separator != "\t" and all(cell.startswith(" ") for cell in headings[1:])
    is_short = all(len(cell) <= MAX_HEADING_CHARACTERS for cell in headings)
    return len(row) >= width and len(headings) > 1 and is_short and not is_sentence
