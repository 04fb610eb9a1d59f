import base64
import contextlib
import io
import json

import nbformat
import pandas as pd
import pytest
from nbconvert import HTMLExporter
from PIL import Image

import lector_widgets as lw
from lector_widgets.widgets import BUNDLE_NAMES
from tests.widgets.widget_factories import CREATE_WIDGETS_CODE


@pytest.fixture(scope="module")
def namespace(tmp_path_factory):
    variables = {}
    with contextlib.chdir(tmp_path_factory.mktemp("previews")):
        exec(CREATE_WIDGETS_CODE, variables)
    return variables


def decode_preview(widget):
    data, _ = widget._repr_mimebundle_()
    return Image.open(io.BytesIO(base64.b64decode(data.get("image/png") or data["image/jpeg"])))


def test_preview_of_every_widget_is_small_and_has_no_student_id(namespace):
    public_bundles = {getattr(getattr(lw, name), "_bundle", None) for name in lw.__all__} - {None}
    assert (
        {widget._bundle for widget in namespace["widgets"]} == set(BUNDLE_NAMES) == public_bundles
    )
    for widget in namespace["widgets"]:
        mime_bundle = json.dumps(widget._repr_mimebundle_())
        assert len(mime_bundle) < 60_000, widget
        assert not [student for student in namespace["logs"].students if student in mime_bundle]
        assert decode_preview(widget).width == 640
        assert decode_preview(widget).height > 200, widget


def test_preview_is_independent_of_student_order(namespace):
    logs = namespace["logs"]
    events = namespace["course"].simulation.events
    reversed_ids = dict(zip(logs.students, reversed(logs.students), strict=True))
    original, permuted = (
        decode_preview(
            lw.ReadingView(lw.read_logs(table), material=namespace["widgets"][0].material)
        )
        for table in (events, events.assign(userid=events["userid"].map(reversed_ids)))
    )
    assert original.convert("RGB").tobytes() == permuted.convert("RGB").tobytes()


def test_preview_shows_current_page(namespace):
    explorer = lw.SlideExplorer(namespace["topics"])
    first = decode_preview(explorer).tobytes()
    explorer.page = 3
    assert (
        first
        != decode_preview(explorer).tobytes()
        == decode_preview(namespace["widgets"][0]).tobytes()
    )


def test_preview_exists_when_view_is_empty(namespace):
    jumps = pd.DataFrame({"student": ["a"], "material": ["m"], "start": [1], "end": [2]})
    for widget in (lw.JumpMap(jumps), lw.LearnerView(namespace["course"].engagement, student=None)):
        assert decode_preview(widget).width == 640


def test_preview_of_svg_slide_is_svg(recursion_slides):
    data, _ = lw.SlideExplorer(lw.extract_topics(recursion_slides, "structure"))._repr_mimebundle_()
    assert "<svg" in data["image/svg+xml"]


def test_nbconvert_output_contains_preview(namespace):
    data, metadata = namespace["widgets"][2]._repr_mimebundle_()
    output = nbformat.v4.new_output("display_data", data, metadata=metadata)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])])
    html, _ = HTMLExporter().from_notebook_node(notebook)
    assert data["image/png"] in html


def test_dashboard_preview_runs_no_analysis(namespace):
    course = lw.demo_course("ja")
    assert decode_preview(course.explore()).size == (640, 360)
    assert not any(map(course.is_cached, ["slides", "topics", "logs"]))

    dashboard = namespace["course"].explore(tab="reading")
    reading = dashboard.widget("reading")
    assert decode_preview(dashboard).tobytes() == decode_preview(reading).tobytes()


def test_dashboard_preview_exists_when_deck_is_corrupt(tmp_path):
    (tmp_path / "bad.pdf").write_bytes(b"%PDF-1.7 and no more")
    assert decode_preview(lw.read_course(tmp_path).explore()).width == 640
