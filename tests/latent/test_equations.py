import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch.distributions import Normal, kl_divergence

import lector_widgets as lw
from lector_widgets.latent.axes import compute_correlations, create_axis_names
from lector_widgets.latent.network import Network, resolve_settings
from lector_widgets.latent.preprocessing import FeatureScaler
from lector_widgets.latent.training import (
    Batch,
    compute_kl_divergence,
    compute_loss,
    compute_neighbor_loss,
    compute_prediction_loss,
)

NAN = math.nan


def test_scaler_applies_log_only_to_non_negative_columns():
    values = np.array([[0, -1, 7, NAN], [math.e**2 - 1, 3, 7, NAN], [NAN, NAN, 7, NAN]])
    scaler = FeatureScaler.fit(values)
    assert scaler.transform(values) == pytest.approx(
        np.array([[-1, -1, 0, 0], [1, 1, 0, 0], [0] * 4])
    )
    assert scaler.inverse_transform(np.zeros(4)) == pytest.approx([math.e - 1, 1, 7, 0])
    assert scaler.transform(np.array([1e9, -99, 8, 1])).tolist() == [4, -4, 0, 0]


@given(arrays(float, (6, 3), elements=st.integers(-50, 10**6)))
def test_scaler_inverse_transform_restores_values(values):
    scaler = FeatureScaler.fit(values)
    assert scaler.inverse_transform(scaler.transform(values)) == pytest.approx(values, abs=1e-6)


def test_kl_divergence_matches_torch():
    means, deviations = torch.tensor([0.0, 1, -2]), torch.tensor([1.0, 0.5, 3])
    expected = kl_divergence(Normal(means, deviations), Normal(0, 1))
    assert torch.allclose(compute_kl_divergence(means, 2 * deviations.log()), expected)


def test_loss_matches_manual_calculation_of_equation_3():
    settings = resolve_settings(
        lw.BetaVAE(2, method="paper", alpha=2, beta=3, gamma=5).get_params()
    )
    network = Network(settings, 2, 1, torch.Generator())
    for parameter in network.parameters():
        parameter.detach().zero_()
    features, mask = torch.tensor([[1.0, 2], [3, 9]]), torch.tensor([[1.0, 1], [1, 0]])
    batch = Batch(features, mask, torch.tensor([[2], [NAN]]))
    # Every output is 0 and every log variance is -4.
    expected = 2 * (1 + 4 + 9) / 3 + 3 * (math.exp(-4) + 4 - 1) + 5 * 4
    assert compute_loss(network, batch, settings, torch.ones(2, 2)).item() == pytest.approx(
        expected
    )


def test_prediction_loss_is_cross_entropy_of_labeled_rows():
    outcomes = torch.tensor([[0, 1, 0], [NAN] * 3])
    assert compute_prediction_loss(torch.zeros(2, 3), outcomes).item() == pytest.approx(math.log(3))
    assert compute_prediction_loss(torch.zeros(1, 3), outcomes[1:]).item() == 0


def test_neighbor_loss_is_uniform_entropy_when_means_coincide():
    line = torch.arange(11.0)[:, None]
    assert compute_neighbor_loss(line, 0 * line).item() == pytest.approx(math.log(10))
    assert compute_neighbor_loss(line, line).item() < math.log(10)


def test_axes_are_named_by_most_correlated_features():
    values = np.random.default_rng(0).normal(size=(9, 5))
    assert compute_correlations(values[:, :2], values[:, 2:]) == pytest.approx(
        np.corrcoef(values.T)[:2, 2:]
    )
    names = create_axis_names(np.array([[0.5, -0.9, 0.3], [0.1, 0, 0.1]]), ["NEXT", "PREV", "OPEN"])
    assert names == ["less PREV, more NEXT", "no single feature"]


def test_paper_method_uses_published_layer_sizes():
    network = Network(
        resolve_settings(lw.BetaVAE(method="paper").get_params()), 20, 1, torch.Generator()
    )
    sizes = [len(parameter) for name, parameter in network.named_parameters() if "bias" in name]
    assert sizes == [19, 19, 3 + 3, 19, 19, 20, 20, 3, 1]
