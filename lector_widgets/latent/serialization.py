"""Serialization of a fitted β-VAE as a safetensors file with a JSON header, without pickle."""

from pathlib import Path

import torch
from pydantic import BaseModel

from lector_widgets.file_io import open_model_file, save_model
from lector_widgets.latent.network import Network, Settings
from lector_widgets.latent.preprocessing import FeatureScaler, TargetEncoder
from lector_widgets.latent.training import FittedModel

_FORMAT_NAME, _FORMAT_VERSION = "lector-beta-vae", 1
_SCALER_ARRAY_NAMES = ("low", "high", "centre", "spread")  # in the order of the scaler's fields


class _Header(BaseModel):
    settings: Settings
    features: list[str]
    target: TargetEncoder | None
    axis_names: list[str]
    loss_curve: list[float]


def write_model(model: FittedModel, path: Path) -> None:
    """Write `model` to `path` atomically, so that a failure leaves an existing file unchanged."""
    header = _Header(**{name: getattr(model, name) for name in _Header.model_fields})
    arrays = {name: weights.numpy() for name, weights in model.network.state_dict().items()}
    arrays.update(zip(_SCALER_ARRAY_NAMES, model.scaler, strict=True))
    save_model(path, _FORMAT_NAME, _FORMAT_VERSION, header.model_dump_json(), arrays)


def read_model(path: Path) -> FittedModel:
    """Read the model at `path`. Raise `InputError` if the file is not a valid model."""
    with open_model_file(path, "BetaVAE", _FORMAT_NAME, _FORMAT_VERSION) as (header, arrays):
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        return _restore_model(_Header.model_validate_json(header), tensors)


def _restore_model(header: _Header, tensors: dict[str, torch.Tensor]) -> FittedModel:
    """Build the model, or raise `ValueError` if `tensors` are not finite or do not fit `header`."""
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError
    feature_count = len(header.features)
    output_count = header.target.output_count if header.target else 0
    scaler = FeatureScaler(
        *(tensors.pop(name).numpy().reshape(feature_count) for name in _SCALER_ARRAY_NAMES)
    )
    settings = header.settings
    layer_sizes = {settings.n_components, *settings.encoder_layers, *settings.decoder_layers}
    layer_sizes.update(settings.regressor_layers if output_count else ())
    # Check the layer sizes first, since a corrupt one could allocate an arbitrary amount of memory.
    if layer_sizes.difference(*(tensor.shape for tensor in tensors.values())):
        raise ValueError
    network = Network(settings, feature_count, output_count, torch.Generator()).double()
    network.load_state_dict(tensors)
    return FittedModel(scaler=scaler, network=network, **dict(header))
