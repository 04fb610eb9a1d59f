import json

import pytest

import lector_widgets as lw
from lector_widgets.errors import InputWarning

pytestmark = pytest.mark.filterwarnings("error::lector_widgets.errors.InputWarning")

TEXT = {"cells": "Cells divide."}
TARGET = {"source": "cells", "selector": {"type": "TextQuoteSelector", "exact": "divide"}}


def make_annotations(start, stop):
    return [{"id": f"a{n}", "user": f"s{n}", "target": TARGET} for n in range(start, stop)]


def make_response(start, stop, total):
    return {"total": total, "rows": make_annotations(start, stop)}


def make_page(start, stop, **links):
    return {"id": f"urn:page{start}", "items": make_annotations(start, stop), **links}


COLLECTION = {"total": 5, "first": make_page(0, 2, next="urn:page2")}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (make_response(0, 20, 45), "20 of 45 annotations"),
        (make_response(0, 0, 45), "0 of 45 annotations"),
        ([make_response(0, 20, 45), make_response(20, 40, 45)], "40 of 45"),
        ([make_response(0, 20, 40), make_response(0, 20, 40)], "20 of 40"),
        ([make_response(0, 2, 5), make_response(10, 20, 10)], "2 of 5"),
        ([make_response(n, n + 2, 5) for n in (0, 10, 20)], "6 of 10"),
        ([make_response(0, 2, 5), make_annotations(10, 20)], "2 of 5"),
        (COLLECTION, "2 of 5"),
        ([COLLECTION, make_page(2, 4, next="urn:page4")], "4 of 5"),
        (make_page(0, 2, partOf={"id": "urn:collection", "total": 5}), "2 of 5"),
        (make_page(0, 2, next="urn:page2"), "next page, 'urn:page2', that is missing"),
    ],
)
def test_partial_export_is_reported(source, message):
    with pytest.warns(InputWarning, match=f"partial.*{message}") as caught:
        highlights = lw.read_highlights(source, TEXT)
    assert highlights.notes == [str(warning.message) for warning in caught]
    assert highlights.select().notes == highlights.without_students("s0").notes == highlights.notes
    assert len(highlights.notes) == 1
    assert "partial" in repr(highlights)
    assert "partial" in highlights._repr_html_()


@pytest.mark.parametrize(
    ("source", "highlight_count"),
    [
        (make_response(0, 20, 20), 20),
        ([make_response(20, 25, 25), make_response(0, 20, 25)], 25),
        ([make_response(0, 20, 25), make_response(20, 26, 26)], 26),
        ([make_response(0, 2, 2), make_response(2, 4, 2), make_response(4, 7, 3)], 7),
        ([make_response(0, 2, 5), {"annotations": make_annotations(0, 5)}], 5),
        ([COLLECTION, make_page(2, 4, next="urn:page4"), make_page(4, 5), make_page(9, 10)], 6),
        ({"total": 3, "first": make_page(0, 2, next=make_page(2, 3))}, 3),
        ([make_page(0, 2, next="urn:page2"), make_page(2, 3)], 3),
        ({"total": 2, "rows": [*make_annotations(0, 1), {"target": [], "references": ["a0"]}]}, 1),
    ],
)
def test_complete_pages_are_not_reported(source, highlight_count):
    highlights = lw.read_highlights(source, TEXT)
    assert (highlights.notes, len(highlights.table)) == ([], highlight_count)


def test_report_names_the_file(tmp_path):
    (path := tmp_path / "search.json").write_text(json.dumps(make_response(0, 20, 1234)))
    with pytest.warns(InputWarning, match=r"search\.json: .* 20 of 1,234 annotations"):
        lw.read_highlights(path, TEXT)
