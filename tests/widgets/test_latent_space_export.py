import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.widgets.latent_view_model import generate_jitter
from tests.reports.report_fixtures import DecodedReport

IDS = [f"learner{index:02d}x" for index in range(20)]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A map of one axis, in which all device columns are equal, so that they tie."""
    features = pd.DataFrame({f"DEVICE_{student}": np.arange(20.0) for student in IDS}, IDS)
    space = lw.LatentSpace(lw.BetaVAE(1, max_steps=20, random_state=0).fit(features), features)
    return DecodedReport(space.save_html(tmp_path_factory.mktemp("map") / "map.html"))


def test_jitter_follows_the_order_of_pseudonyms(report):
    points = np.frombuffer(report.get_response("layout", "latent", 0)["points"], "<f4")
    assert points[1::3] == pytest.approx(generate_jitter(len(IDS)))


def test_ties_and_arrows_follow_the_exported_column_order(report):
    cards = report.get_response("extreme_features")
    assert np.frombuffer(cards["features"], "<u4").tolist() == [0, 1, 2] * len(IDS)
    arrows = report.get_response("layout", "pca")["arrows"]
    assert [arrow["name"] for arrow in arrows] == cards["names"]
