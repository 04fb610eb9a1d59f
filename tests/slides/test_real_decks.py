"""Extraction from the decks of real courses."""

import pandas as pd
import pytest

from lector_widgets.errors import InputWarning
from lector_widgets.slides import read_slides


def test_hidden_template_and_footers_are_dropped(real_data):
    table = read_slides(real_data / "slides/ja-utokyo-dataeng/pdf/2-3_data_collection.pdf").table
    assert (table.title != "").all()
    assert not table.body.str.contains("時系列データの解析|CC BY-NC-SA").any()
    pd.testing.assert_frame_equal(read_slides(table).table, table)


def test_pdf_and_powerpoint_have_the_same_titles(real_data):
    course = real_data / "slides/ja-simulation"
    titles = [read_slides(course / kind).table.title.tolist() for kind in ("pdf", "pptx")]
    assert titles[0] == titles[1]
    assert all(titles[0])


def test_overlays_share_a_title_and_accumulate_text(real_data):
    build = read_slides(real_data / "slides/awkward/beamer-overlays.pdf").table.iloc[3:9]
    assert build.title.nunique() == 1
    assert build.body.str.len().is_monotonic_increasing
    assert all(build.title)
    assert all(build.body)


def test_slides_are_empty_when_character_map_is_invalid(real_data):
    with pytest.warns(InputWarning, match="unreadable text on pages 1-3"):
        table = read_slides(
            real_data / "slides/awkward/ja-broken-cjk-not-slides.pdf", ocr=False
        ).table
    assert (table.title + table.body).tolist() == ["", "", ""]
