"""Hypothesis and W3C Web Annotation JSON, and the detection of missing result pages."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.highlights.formats import MAX_OFFSET, HighlightRecords, ResultPage
from lector_widgets.slides.limits import validate_text_file_size
from lector_widgets.tables.decoding import read_text

# The keys that hold the annotations of an export, an API response, a page, a collection or a graph.
_CONTAINER_KEYS = ("annotations", "rows", "items", "first", "next", "@graph")
_PARTIAL_EXPORT_ADVICE = (
    "Download the remaining pages and add them, or export all annotations as one file."
)


def load_json(path: Path, encoding: str | None = None) -> object:
    """Parse a JSON file, or raise `InputError` with the location of the fault."""
    validate_text_file_size(path)
    try:
        return json.loads(read_text(path, encoding), parse_int=_parse_json_integer)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: this is not JSON ({error.msg}). Export it again."
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: this is nested too deeply. Export it again.") from error


def _parse_json_integer(digits: str) -> int | str:
    """Keep a number too long for an offset as text, since `int` rejects thousands of digits."""
    return int(digits) if len(digits) < 20 else digits


def read_annotations(data: object, name: str) -> HighlightRecords:
    """Read an annotation, or any nesting of lists, pages and collections of them."""
    rows: list[dict[str, Any]] = []
    students: set[str] = set()
    skipped: Counter[str] = Counter()
    pages = [ResultPage(name, 0, None, None)]
    for number, annotation in enumerate(_iter_annotations(data, pages[0], pages), 1):
        student = _get_student_id(annotation)
        students.update([student] if student else [])
        location, uri = f"{name}, annotation {number}", _to_text(annotation.get("uri"))
        fields = {"student": student, "place": location, "utf16": "uri" in annotation}
        targets = [item for item in _list_objects(annotation["target"]) if item.get("selector")]
        if annotation.get("references") or "replying" in _to_list(annotation.get("motivation")):
            skipped["reply"] += 1
        elif not targets:
            skipped["page note"] += 1
        else:
            for target in targets:
                section = _get_resource_name(target.get("source"), "id") or uri
                rows.append(fields | _parse_selectors(target) | {"section": section})
    return HighlightRecords(pd.DataFrame(rows, dtype=object), students, skipped, pages)


def _iter_annotations(
    data: object, parent: ResultPage, pages: list[ResultPage]
) -> Iterator[Mapping[str, Any]]:
    """Yield the annotations in `data`, which lies in `parent`, and append its pages to `pages`."""
    name = parent.source_name
    for item in _to_list(data):
        fields = item if isinstance(item, Mapping) else {}
        values = map(fields.get, _CONTAINER_KEYS)
        children = [value for value in values if isinstance(value, list | Mapping)]
        if "target" in fields:
            parent.annotation_ids.add(_to_text(fields.get("id")) or object())
            yield fields
        elif children:
            containers = fields, *_list_objects(fields.get("partOf"))
            totals = (_to_integer(container.get("total")) for container in containers)
            total = max(next(filter(None, totals), parent.total), 0)
            page = ResultPage(name, total, _to_text(fields.get("id")), _to_text(fields.get("next")))
            pages.append(page)
            for child in children:
                yield from _iter_annotations(child, page, pages)
        else:
            raise InputError(
                f"{name}: {str(item)[:60]!r} is not an annotation: it has no 'target', and "
                "holds none under 'annotations', 'rows' or 'items'. Give a Hypothesis export or "
                "W3C annotations. Pages that a collection only links to must be downloaded."
            )


def _get_student_id(annotation: Mapping[str, Any]) -> str | None:
    if user := _to_text(annotation.get("user")):
        return user.removeprefix("acct:").removesuffix("@hypothes.is")
    return _get_resource_name(annotation.get("creator"), "id", "nickname", "name", "email")


def _parse_selectors(target: Mapping[str, Any]) -> dict[str, Any]:
    anchor: dict[str, Any] = {}
    selectors = [(selector, False) for selector in _list_objects(target["selector"])]
    for selector, is_refinement in selectors:
        selectors += [(child, True) for child in _list_objects(selector.get("refinedBy"))]
        match selector.get("type"):
            case "TextQuoteSelector":
                anchor["quote"] = _to_text(selector.get("exact"))
                anchor |= {side: _to_text(selector.get(side)) for side in ("prefix", "suffix")}
            # A refinement's offsets are relative to an HTML element, which plain text lacks.
            case "TextPositionSelector" if not is_refinement:
                anchor |= {key: _to_integer(selector.get(key)) for key in ("start", "end")}
            case "PageSelector" if (index := _to_integer(selector.get("index"))) is not None:
                anchor["page"] = index + 1
    if not anchor.get("quote") and anchor.get("start") is None:
        anchor["reason"] = "its selector has neither a quote nor offsets"
    return anchor


def _to_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _list_objects(value: object) -> list[Mapping[str, Any]]:
    return [item for item in _to_list(value) if isinstance(item, Mapping)]


def _get_resource_name(value: object, *keys: str) -> str | None:
    """Return the name of a resource, which may be a string, an object or a list of them."""
    first = next(iter(_to_list(value)), None)
    names = [first.get(key) for key in keys] if isinstance(first, Mapping) else [first]
    return next(filter(None, map(_to_text, names)), None)


def _to_text(value: object) -> str | None:
    """Return non-empty text or None, without lone surrogates.

    Hypothesis truncates context to 32 UTF-16 units, which can split an emoji's surrogate pair.
    """
    if not isinstance(value, str | int):
        return None
    return str(value).encode(errors="ignore").decode() or None


def _to_integer(value: object) -> int | None:
    if isinstance(value, int | float) and abs(value) < MAX_OFFSET and value % 1 == 0:
        return int(value)
    return None


def describe_partial_results(pages: Sequence[ResultPage]) -> list[str]:
    """Return a message for each result of which `pages` hold only a part."""
    pages_by_total = _group_by_total(pages)
    pages_without_total = pages_by_total.pop(0, [])
    # `total` changes between the pages of one result if someone annotates during the download.
    if pages_by_total and _count_annotations(pages) == max(pages_by_total):
        return []
    messages = []
    for total, group in pages_by_total.items():
        annotation_count = _count_annotations(group)
        # Separate results may share a total, so a complete group holds a multiple of it.
        expected_count = max(math.ceil(annotation_count / total), 1) * total
        if annotation_count < expected_count:
            label, *other_names = dict.fromkeys(page.source_name for page in group)
            if other_names:
                label += f" and {format_count(len(other_names), 'more file')}"
            messages.append(
                f"{label}: the export is partial, with {annotation_count:,} of "
                f"{expected_count:,} annotations. {_PARTIAL_EXPORT_ADVICE}"
            )
    urls = {page.url for page in pages}
    return messages + [
        f"{page.source_name}: the export is partial, as it links to a next page, "
        f"{page.next_url[:200]!r}, that is missing. {_PARTIAL_EXPORT_ADVICE}"
        for page in pages_without_total
        if page.next_url and page.next_url not in urls
    ]


def _group_by_total(pages: Sequence[ResultPage]) -> dict[int, list[ResultPage]]:
    """Group pages by `total`. A page that states none takes that of the page linking to it."""
    pages_by_url = {page.url: page for page in pages if page.url}
    totals = {page: page.total for page in pages if page.total}
    for page, total in list(totals.items()):
        following = pages_by_url.get(page.next_url or "")
        while following and following not in totals:
            totals[following] = total
            following = pages_by_url.get(following.next_url or "")
    groups = defaultdict(list)
    for page in pages:
        groups[totals.get(page, 0)].append(page)
    return groups


def _count_annotations(pages: Sequence[ResultPage]) -> int:
    return len(set().union(*(page.annotation_ids for page in pages)))
