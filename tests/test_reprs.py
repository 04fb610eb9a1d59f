"""The notebook display that results, charts and errors share."""

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.charts.figure import create_title
from lector_widgets.formatting import format_p_value, format_signed_interval
from lector_widgets.result_html import TextTable


@pytest.mark.parametrize("error_type", [lw.InputError, lw.ModelError])
def test_error_renders_without_traceback(error_type):
    error = error_type("a.csv has no column 'page'.")
    error.add_note("While reading week 2.")
    assert error._render_traceback_() == [
        f"\x1b[31m{error_type.__name__}\x1b[39m: a.csv has no column 'page'.",
        "While reading week 2.",
    ]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ((0.13, 0.0728, 0.187), "+0.130, 95% interval +0.073 to +0.187"),
        ((4.26, -3.0, 11.52), "+4.3, 95% interval -3.0 to +11.5"),
        ((0, 0, 0), "+0, 95% interval +0 to +0"),
    ],
)
def test_format_signed_interval_uses_common_precision(values, text):
    assert format_signed_interval(*values) == text


def test_format_p_value_handles_small_and_missing_values():
    assert [*map(format_p_value, [0.0004, 0.8, float("nan")])] == ["<0.001", "0.800", "–"]


def test_text_table_escapes_and_does_not_truncate():
    table = TextTable(pd.DataFrame({"page": [1], "reason": ["<b>$x$ " + "far " * 40 + "end"]}))
    html = table._repr_html_()
    assert "&lt;b&gt;$x$ " + "far " * 40 + "end" in html
    assert "mathjax_ignore" in html


def test_create_title_wraps_subtitle():
    title = create_title("Does it help?", "word " * 17 + "p = 0.04", "A key.").to_dict()
    assert title["text"] == "Does it help?"
    assert title["subtitle"] == [" ".join(["word"] * 17), "p\xa0=\xa00.04.", "A key."]
