import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from traitlets import TraitError

import lector_widgets as lw
from lector_widgets.widgets import STATIC_DIRECTORY
from tests.widgets.widget_requests import get_request_error, send_request

pytestmark = pytest.mark.filterwarnings("ignore:The map leaves")

IDS = [*"abcdef"]
FEATURES = pd.DataFrame({"NEXT": [1, 2, 3, 40, 50, 60], "メモ": [0, 5, 0, 1, None, 9]}, IDS)
SCORES = pd.Series({"f": 90, "a": 40, "b": 55, "d": 70})


def fit_vae(dimensions):
    return lw.BetaVAE(dimensions, max_steps=20).fit(FEATURES)


@pytest.fixture(scope="module")
def vae():
    return fit_vae(3)


def test_tables_are_aligned_by_student(vae):
    extra = pd.DataFrame({"NEXT": [0.25, 1], "score": [3, 4]}, ["f", "unknown"])
    space = lw.LatentSpace(vae, FEATURES, SCORES, extra, selection=["f", "c", "f"])
    assert space.selection == ["c", "f"]
    assert space.selected.fillna(-1).to_dict("list") == {
        "score": [-1, 90],
        "NEXT": [3, 60],
        "メモ": [0, 9],
        "NEXT (extra)": [-1, 0.25],
        "score (extra)": [-1, 3],
    }
    assert space.differences.loc["NEXT", ["group", "everyone"]].tolist() == [31.5, 26]


def test_selection_is_synced_as_byte_mask(vae):
    space = lw.LatentSpace(vae, FEATURES)
    assert space.selected.empty
    space.selection = FEATURES.query("NEXT > 45").index
    assert space.get_state("selection") == {"selection": bytes([0, 0, 0, 0, 1, 1])}
    space.set_state({"selection": memoryview(bytes([1, 0, 1, 0, 0, 0]))})
    assert space.selection == ["a", "c"]
    assert (space._differences[0]["name"], space._differences[0]["group"]) == ("メモ", "0")


def test_grades_are_ordered_and_filter_by_letter(vae):
    grades = pd.Series(["A", "F", "C", None, "A", "C"], IDS)
    space = lw.LatentSpace(vae, FEATURES, grades, score_range=("A", "C"), selection=["b"])
    column = send_request(space, "column", "grade")
    assert (column["letters"], list(column["levels"])) == ([*"FCA"], [254, 0, 127, 255, 254, 127])
    assert (space.score_range, space.selected["grade"].item()) == (("C", "A"), "F")
    outcomes = pd.DataFrame({"score": SCORES, "grade": grades})
    assert lw.LatentSpace(vae, FEATURES, outcomes).selected.columns[:2].tolist() == [
        "score",
        "grade",
    ]


@pytest.mark.parametrize("dimensions", [1, 2, 5])
def test_layout_scales_any_dimension_count_to_cube(dimensions):
    model = fit_vae(dimensions)
    space = lw.LatentSpace(model, FEATURES)
    layout = send_request(space, "layout", "latent", *space.axes)
    assert len(layout["axes"]) == min(dimensions, 3)
    first_axis, positions = layout["axes"][0], np.frombuffer(layout["points"], "<f4")[::3]
    coordinates = np.interp(positions, [-1, 1], [first_axis["low"], first_axis["high"]])
    assert coordinates == pytest.approx(model.transform(FEATURES)[:, space.axes[0]], abs=1e-5)


def test_pca_layout_has_no_deviations_and_at_most_one_axis_per_feature(vae):
    layout = send_request(lw.LatentSpace(vae, FEATURES), "layout", "pca")
    assert [axis["name"][:3] for axis in layout["axes"]] == ["PC1", "PC2"]
    assert layout["deviations"] is None


def test_umap_is_imported_on_request(vae, monkeypatch):
    space = lw.LatentSpace(vae, FEATURES)
    model = SimpleNamespace(fit_transform=lambda inputs: inputs[:, [0, 1, 0]])
    monkeypatch.setitem(sys.modules, "umap", SimpleNamespace(UMAP=lambda **_: model))
    assert send_request(space, "layout", "umap")["axes"][1]["name"].startswith("UMAP2: more メモ")


@pytest.mark.filterwarnings("error:Left out")
def test_latent_space_accepts_single_student(vae):
    space = lw.LatentSpace(vae, FEATURES[:1], SCORES, selection=["a"])
    assert len(space._preloaded) == 5
    assert "students who differ" in get_request_error(space, "layout", "pca")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"vae": None}, lw.InputError, "fitted model"),
        ({"features": pd.concat([FEATURES, FEATURES])}, lw.InputError, "more than once"),
        ({"scores": pd.Series({"z": 50})}, lw.InputError, "same student ids"),
        ({"extra": pd.Series({"z": 50})}, lw.InputError, "same student ids"),
        ({"extra": [1, 2]}, lw.InputError, "table by student id"),
        ({"color": "NEXT"}, TypeError, "no option 'color'"),
        ({"colour": "next"}, TraitError, "Choose from: 'score', 'NEXT'"),
        ({"selection": ["z"]}, TraitError, "no student 'z'"),
        ({"selection": "ab"}, TraitError, "list of student ids"),
        ({"axes": [0, 0]}, TraitError, "different axes from 0 to 2"),
        ({"axes": [3]}, TraitError, "different axes from 0 to 2"),
        ({"score_range": ("A", "B")}, TraitError, "two finite numbers"),
        ({"score_range": (0, 60), "scores": None}, TraitError, "Pass scores="),
    ],
)
def test_invalid_input_raises_with_remedy(vae, options, error, message):
    with pytest.raises(error, match=message):
        lw.LatentSpace(**{"vae": vae, "features": FEATURES, "scores": SCORES} | options)


def test_bundle_is_under_150_kilobytes():
    assert sum(file.stat().st_size for file in STATIC_DIRECTORY.glob("latent-space.*")) < 150_000
