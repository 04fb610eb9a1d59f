"""Training of the β-VAE: its loss, its optimization with early stopping, and the fitted model."""

import math
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from lector_widgets.errors import InputError
from lector_widgets.latent.axes import compute_correlations, create_axis_names
from lector_widgets.latent.network import Network, Settings, run_inference, use_single_thread
from lector_widgets.latent.preprocessing import FeatureScaler, TargetEncoder
from lector_widgets.latent.target_smoothing import smooth_targets
from lector_widgets.progress import create_progress_bar

MIN_ACTIVE_VARIANCE = 0.01
"""The variance of the posterior means from which an axis is active (Burda et al.'s criterion)."""

_MIN_STUDENTS = 5
_NEIGHBOR_COUNT = 3
_KERNEL_PRECISION = 16.0  # gives a similarity of 1/2 at a distance of 1/4
_BATCH_SIZE, _LEARNING_RATE, _WARMUP_STEPS = 160, 0.015, 20
_MIN_WEIGHT_DECAY, _MAX_WEIGHT_DECAY, _SMALL_CLASS_SIZE = 0.01, 3.0, 200
_VALIDATION_INTERVAL, _PLATEAU_WINDOW, _MIN_RELATIVE_IMPROVEMENT = 25, 5, 0.003
_MIN_STUDENTS_FOR_VALIDATION, _MAX_VALIDATION_SIZE = 100, 400


class FittedModel(NamedTuple):
    """A trained network, with the transformations of its inputs and outputs."""

    settings: Settings
    features: list[str]
    scaler: FeatureScaler
    target: TargetEncoder | None
    network: Network
    axis_names: list[str]
    loss_curve: list[float]
    training_hashes: frozenset[int] = frozenset()  # from `hash_rows`; never serialized


class Batch(NamedTuple):
    """Scaled inputs, a mask that is 1 where they are observed, and encoded targets or NaN."""

    inputs: Tensor
    mask: Tensor
    targets: Tensor

    def select_rows(self, indices: Tensor) -> "Batch":
        """Return the students at `indices`."""
        return Batch(*(tensor[indices] for tensor in self))


def fit_model(
    table: pd.DataFrame, outcomes: "pd.Series[Any] | None", settings: Settings
) -> FittedModel:
    """Train on `table`, which is students × features, supervised by `outcomes` if given."""
    values, features = table.to_numpy(), list(table.columns)
    scaler = FeatureScaler.fit(values)
    validate_student_count(table)
    if not scaler.is_varying.any():
        raise InputError("Every feature is constant or blank. Give some in which students differ.")
    inputs, target_encoder, targets = scaler.transform(values), None, np.empty((len(values), 0))
    if outcomes is not None:
        target_encoder = TargetEncoder.fit(outcomes)
        targets = target_encoder.encode(outcomes)
    generator = torch.Generator().manual_seed(settings.random_state)
    network = Network(settings, len(features), targets.shape[1], generator)
    with use_single_thread(), threadpool_limits(1), torch.enable_grad():
        if settings.method == "lector":
            network.initialize_from_pca(inputs)
            if target_encoder:
                targets = smooth_targets(inputs, targets, settings.random_state)
        arrays = inputs, ~np.isnan(values) & scaler.is_varying, targets
        dataset = Batch(*(torch.tensor(array, dtype=torch.float32) for array in arrays))
        loss_curve = _train_network(network, dataset, settings, generator)
    # In double precision, a student's coordinates do not depend on the rest of the batch.
    means = run_inference(network.double().encode_means, inputs)
    axis_names = create_axis_names(compute_correlations(means, inputs), features)
    hashes = hash_rows(table)
    return FittedModel(
        settings, features, scaler, target_encoder, network, axis_names, loss_curve, hashes
    )


def validate_student_count(table: pd.DataFrame) -> None:
    """Raise unless `table` has enough rows to fit a model or to run a diagnostic."""
    if len(table) < _MIN_STUDENTS:
        raise InputError(
            f"This needs {_MIN_STUDENTS} students, not {len(table)}. Give a whole class."
        )


def hash_rows(table: pd.DataFrame) -> frozenset[int]:
    """Return a hash of each student's id and features."""
    return frozenset(pd.util.hash_pandas_object(table))


def compute_loss(network: Network, batch: Batch, settings: Settings, noise: Tensor) -> Tensor:
    """Return α MSE + β KL + γ prediction loss (equation 3), plus the weighted neighbor loss."""
    means, log_variances = network.encode_posterior(batch.inputs)
    samples = means + (log_variances / 2).exp() * noise
    errors = (network.decoder(samples) - batch.inputs).square() * batch.mask
    loss: Tensor = settings.alpha * errors.sum() / batch.mask.sum().clamp(min=1)
    loss = loss + settings.beta * compute_kl_divergence(means, log_variances).sum() / len(means)
    if batch.targets.numel():
        outputs = network.regressor(samples)
        loss = loss + settings.gamma * compute_prediction_loss(outputs, batch.targets)
    if settings.neighbours and len(means) > _NEIGHBOR_COUNT + 1:
        loss = loss + settings.neighbours * compute_neighbor_loss(batch.inputs, means)
    return loss


def compute_kl_divergence(means: Tensor, log_variances: Tensor) -> Tensor:
    """Return the KL divergence from a standard normal in nats, as students × dimensions."""
    return (means.square() + log_variances.exp() - log_variances - 1) / 2


def compute_prediction_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the mean squared error of scores or cross-entropy of classes, over labeled rows."""
    is_labeled = ~targets[:, 0].isnan()
    outputs, targets = outputs[is_labeled], targets[is_labeled]
    if outputs.shape[1] == 1:
        errors = (outputs - targets).square()
    else:
        errors = nn.functional.cross_entropy(outputs, targets, reduction="none")
    return errors.sum() / max(len(targets), 1)


def compute_neighbor_loss(inputs: Tensor, means: Tensor) -> Tensor:
    """Return the t-SNE negative log-likelihood, under `means`, of the neighbors in `inputs`."""
    distances = _compute_squared_distances(inputs).fill_diagonal_(torch.inf)
    neighbors = distances.topk(_NEIGHBOR_COUNT, largest=False, sorted=False).indices
    similarities = (1 + _KERNEL_PRECISION * _compute_squared_distances(means)).reciprocal()
    normalizers = (similarities.sum(dim=1) - 1).clamp(min=1e-6)
    return normalizers.log().mean() - similarities.gather(1, neighbors).log().mean()


def _compute_squared_distances(points: Tensor) -> Tensor:
    squared_norms = points.square().sum(dim=1)
    return torch.addmm(squared_norms + squared_norms[:, None], points, points.T, alpha=-2).relu()


def _train_network(
    network: Network, dataset: Batch, settings: Settings, generator: torch.Generator
) -> list[float]:
    """Train `network`, restore its best checkpoint, and return the validation losses."""
    training_set, validation_set = _split_dataset(dataset, generator)
    batches = _generate_batches(training_set, generator)
    # Fixed noise makes the validation loss depend on the weights only.
    validation_noise = _sample_noise(validation_set, settings, generator)
    step_count, weight_decay = _compute_regularization(len(dataset.inputs), settings)
    optimizer = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, weight_decay=weight_decay, fused=True
    )
    losses: list[float] = []
    best_state = deepcopy(network.state_dict())
    # The learning rate decays linearly to 0 at `last_step`, which a plateau moves earlier.
    last_step, decay_steps = step_count, max(step_count // 3, 1)
    with create_progress_bar(step_count, "Fitting the map", "step") as progress_bar:
        for step in range(1, step_count + 1):
            batch = next(batches)
            rate_factor = min(step / _WARMUP_STEPS, 1, (last_step - step + 1) / decay_steps)
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * rate_factor
            optimizer.zero_grad()
            noise = _sample_noise(batch, settings, generator)
            compute_loss(network, batch, settings, noise).backward()
            optimizer.step()
            progress_bar.update()
            if step % _VALIDATION_INTERVAL and step < last_step:
                continue
            with torch.no_grad():
                loss = float(compute_loss(network, validation_set, settings, validation_noise))
            if not math.isfinite(loss):
                raise InputError("The loss overflowed. Use smaller alpha, beta and gamma.")
            losses.append(loss)
            if loss == min(losses):
                best_state = deepcopy(network.state_dict())
            if step == last_step:
                break
            if _has_plateaued(losses):
                last_step = min(last_step, step + decay_steps)
    network.load_state_dict(best_state)
    return losses


def _compute_regularization(student_count: int, settings: Settings) -> tuple[int, float]:
    """Return the step limit and the weight decay, which prevent overfitting in a small class."""
    if settings.method == "paper":
        return settings.max_steps, _MIN_WEIGHT_DECAY
    weight_decay = max((_SMALL_CLASS_SIZE / student_count) ** 2, _MIN_WEIGHT_DECAY)
    step_count = min(settings.max_steps, max(2 * student_count, _SMALL_CLASS_SIZE))
    return step_count, min(weight_decay, _MAX_WEIGHT_DECAY)


def _split_dataset(dataset: Batch, generator: torch.Generator) -> tuple[Batch, Batch]:
    """Return the training and validation sets. For a small class, both are all of `dataset`."""
    student_count = len(dataset.inputs)
    if student_count < _MIN_STUDENTS_FOR_VALIDATION:
        return dataset, dataset
    order = torch.randperm(student_count, generator=generator)
    holdout_size = min(student_count // 8, _MAX_VALIDATION_SIZE)
    return dataset.select_rows(order[holdout_size:]), dataset.select_rows(order[:holdout_size])


def _generate_batches(dataset: Batch, generator: torch.Generator) -> Iterator[Batch]:
    student_count = len(dataset.inputs)
    while True:
        order = torch.randperm(student_count, generator=generator)
        for indices in order.tensor_split(max(student_count // _BATCH_SIZE, 1)):
            yield dataset.select_rows(indices)


def _sample_noise(batch: Batch, settings: Settings, generator: torch.Generator) -> Tensor:
    return torch.randn(len(batch.inputs), settings.n_components, generator=generator)


def _has_plateaued(losses: list[float]) -> bool:
    """Compare the last two windows of `losses`, since a single low loss could be noise."""
    if len(losses) < 2 * _PLATEAU_WINDOW:
        return False
    previous, recent = losses[-2 * _PLATEAU_WINDOW : -_PLATEAU_WINDOW], losses[-_PLATEAU_WINDOW:]
    return sum(recent) > sum(previous) * (1 - _MIN_RELATIVE_IMPROVEMENT)
