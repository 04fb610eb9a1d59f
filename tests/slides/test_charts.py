from datetime import date

import numpy as np
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Pt

from lector_widgets.slides.rendering import render_slide
from tests.slides.powerpoint_builder import add_slide, create_presentation, read_deck, save_deck

TITLE_ONLY = 5


@pytest.mark.parametrize(
    ("categories", "expected"),
    [
        (["Drip", "Flood"], ["Drip", "Flood"]),
        ([2023, 2024], ["2023", "2024"]),
        ([date(2024, 4, 1), date(2024, 5, 1)], []),
        ([f"Farm {n}" for n in range(500)], [f"Farm {n}" for n in range(98)]),
    ],
)
def test_chart_titles_series_and_categories_are_read(tmp_path, monkeypatch, categories, expected):
    monkeypatch.setenv("LECTOR_LIBREOFFICE", "")
    presentation, data = create_presentation(), CategoryChartData()
    slide = add_slide(presentation, TITLE_ONLY)
    slide.shapes.title.text = "Results"
    data.categories = categories
    for name in ("Wheat", "Barley"):
        data.add_series(name, [777] * len(categories))
    frame = map(Pt, (200, 150, 600, 300))
    chart = slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *frame, data).chart
    chart.chart_title.text_frame.text = "Crop yield"
    chart.value_axis.axis_title.text_frame.text = "Tonnes"
    deck = read_deck(save_deck(presentation, tmp_path / "a.pptx"))
    (result,) = deck.slides
    assert result.title == "Results"
    assert result.body.split("\n") == ["Crop yield", "Tonnes", "Wheat", "Barley", *expected]
    boxes = result.boxes[len("Results\n") :]
    assert (np.nanmin(boxes, axis=0)[:2] >= (0.2, 0.3)).all()
    assert (np.nanmax(boxes, axis=0)[2:] <= (0.8, 0.9)).all()
    assert b"Barley" in render_slide(deck, 1).data
