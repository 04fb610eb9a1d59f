"""The β-VAE's hyperparameters and its encoder, decoder and regressor (the paper's Figure 3)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import torch
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError

MethodName: TypeAlias = Literal["lector", "paper"]
_LossWeight: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]

_INITIAL_RADIUS = 3.0  # the RMS norm of the initial means, close to its value after training
_METHOD_DEFAULTS: dict[str, dict[str, Any]] = {
    "lector": {
        "alpha": 20.0,
        "beta": 0.2,
        "gamma": 120.0,
        "neighbours": 25.0,
        "encoder_layers": (96, 64, 32),
        "decoder_layers": (64,),
        "regressor_layers": (16,),
        "max_steps": 400,
    },
    # The layer sizes of section 3.1.1. The paper does not state its loss weights.
    "paper": {
        "alpha": 1.0,
        "beta": 1.0,
        "gamma": 1.0,
        "neighbours": 0.0,
        "encoder_layers": (19, 19),
        "decoder_layers": (19, 19, 20),
        "regressor_layers": (3,),
        "max_steps": 1000,
    },
}


class Settings(BaseModel, frozen=True, extra="forbid"):
    """The validated arguments of `BetaVAE`, with all defaults resolved."""

    method: MethodName
    n_components: PositiveInt
    alpha: Annotated[_LossWeight, Field(gt=0)]
    beta: _LossWeight
    gamma: _LossWeight
    neighbours: _LossWeight
    encoder_layers: tuple[PositiveInt, ...]
    decoder_layers: tuple[PositiveInt, ...]
    regressor_layers: tuple[PositiveInt, ...]
    max_steps: PositiveInt
    random_state: Annotated[NonNegativeInt, Field(lt=2**32)]


def resolve_settings(arguments: Mapping[str, Any]) -> Settings:
    """Validate `arguments`, replacing each None with the default of the method."""
    overrides = {name: value for name, value in arguments.items() if value is not None}
    seed = int(np.random.default_rng().integers(2**32))
    defaults = _METHOD_DEFAULTS.get(str(overrides.get("method")), {}) | {"random_state": seed}
    try:
        return Settings.model_validate(defaults | overrides)
    except ValidationError as error:
        details = error.errors()[0]
        name = str(details["loc"][0])
        raise InputError(f"{name}={arguments[name]!r} is invalid. {details['msg']}.") from None


class Network(nn.Module):
    """An encoder, a decoder and a regressor. The regressor is empty if `output_count` is 0."""

    def __init__(
        self, settings: Settings, feature_count: int, output_count: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        dimensions = settings.n_components
        self.encoder = _MLP([feature_count, *settings.encoder_layers, 2 * dimensions], generator)
        self.decoder = _MLP([dimensions, *settings.decoder_layers, feature_count], generator)
        sizes = [dimensions, *settings.regressor_layers, output_count] if output_count else []
        self.regressor = _MLP(sizes, generator)
        # A linear skip connection from the inputs to the means. It is zero with method="paper".
        self.shortcut = nn.Parameter(torch.zeros(feature_count, dimensions), requires_grad=False)

    def initialize_from_pca(self, inputs: FloatArray) -> None:
        """Initialize the means by PCA, so that axes are active, distinct and seed-independent."""
        dimensions = self.shortcut.shape[1]
        _, singular_values, components = randomized_svd(inputs, dimensions, random_state=0)
        # Orient each axis so that its largest loading is positive.
        signs = np.sign(components[range(len(components)), abs(components).argmax(axis=1)])
        axes = components.T * signs * _INITIAL_RADIUS * len(inputs) ** 0.5
        axes = axes / np.linalg.norm(singular_values)
        with torch.no_grad():
            self.shortcut[:, : len(components)] = torch.tensor(axes)
            self.encoder.get_parameter(f"weight{self.encoder.depth - 1}").mul_(0.1)
        self.shortcut.requires_grad_()

    def encode_posterior(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return each student's posterior means and log variances."""
        means, raw_log_variances = self.encoder(inputs).chunk(2, dim=-1)
        # A low initial variance lets the decoder learn every dimension before noise dominates.
        return means + inputs @ self.shortcut, (raw_log_variances - 4).clamp(-16, 2)

    def predict_outputs(self, inputs: Tensor) -> Tensor:
        """Return the standardized score, or the logit of each class."""
        return torch.as_tensor(self.regressor(self.encode_means(inputs)))

    def encode_means(self, inputs: Tensor) -> Tensor:
        """Return each student's posterior means."""
        return self.encode_posterior(inputs)[0]

    def encode_deviations(self, inputs: Tensor) -> Tensor:
        """Return each student's posterior standard deviations."""
        return (self.encode_posterior(inputs)[1] / 2).exp()


class _MLP(nn.Module):
    """A multilayer perceptron with SiLU. Unlike `nn.Linear`, it avoids the global generator."""

    def __init__(self, sizes: Sequence[int], generator: torch.Generator) -> None:
        super().__init__()
        self.depth = len(sizes) - 1
        for index, (fan_in, fan_out) in enumerate(pairwise(sizes)):
            weight = torch.randn(fan_out, fan_in, generator=generator) / fan_in**0.5
            self.register_parameter(f"weight{index}", nn.Parameter(weight))
            self.register_parameter(f"bias{index}", nn.Parameter(torch.zeros(fan_out)))

    def forward(self, values: Tensor) -> Tensor:
        for index in range(self.depth):
            weight, bias = getattr(self, f"weight{index}"), getattr(self, f"bias{index}")
            values = nn.functional.silu(values) if index else values
            values = nn.functional.linear(values, weight, bias)
        return values


def run_inference(function: Callable[[Tensor], Tensor], values: FloatArray) -> FloatArray:
    """Apply `function`, a layer or method of a fitted network, to `values` without gradients."""
    with torch.no_grad(), use_single_thread():
        return function(torch.from_numpy(values.copy())).numpy()


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Limit torch to one thread. Small layers gain no speed from more, and rounding would vary."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
