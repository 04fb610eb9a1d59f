"""Validation of TrueLearn's parameters, and their numeric form for the compiled kernel."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from lector_widgets.errors import InputError

ModelName: TypeAlias = Literal[
    "interest",
    "interest-tracing",
    "knowledge",
    "novel",
    "ink",
    "ink-and",
    "ink-or",
    "ink-logistic",
    "ink-perceptron",
    "pink",
    "pink-switch",
]
MODELS: tuple[ModelName, ...] = get_args(ModelName)
INTEREST, TRACING, KNOWLEDGE, NOVEL, INK, AND, OR, LOGISTIC, PERCEPTRON, PINK, SWITCH = range(11)
MAX_MAGNITUDE = 1e12  # far above any useful value, and far below where its square overflows

_Mean: TypeAlias = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
_NonNegative: TypeAlias = Annotated[float, Field(ge=0, le=MAX_MAGNITUDE)]
_Variance: TypeAlias = Annotated[float, Field(gt=0, le=MAX_MAGNITUDE)]
_Fraction: TypeAlias = Annotated[float, Field(ge=0, le=1)]
_Probability: TypeAlias = Annotated[float, Field(gt=0, lt=1)]


class SkillParams(NamedTuple):
    """The parameters of interest or of knowledge."""

    topic_count: int
    mean: float
    variance: float
    beta: float
    tau: float
    draw_probability: float  # 0 means `draw_factor` times the student's engagement rate
    draw_factor: float


class KernelParams(NamedTuple):
    """`Settings` in a form that numba can compile."""

    model: int
    interest: SkillParams
    knowledge: SkillParams
    positive_only: bool
    decay: float
    long_decay: bool
    guess: float
    slip: float
    greedy: bool
    weights_from_updated: bool
    weight_tau: float
    learning_rate: float
    switch_after: int


class Settings(BaseModel, frozen=True, extra="forbid"):
    """The arguments of `TrueLearn`."""

    model: ModelName
    topics: Annotated[PositiveInt, Field(le=1000)]
    interest_mean: _Mean
    interest_variance: _Variance
    interest_beta: _NonNegative
    interest_tau: _NonNegative
    interest_draw: _Probability | None
    decay: _NonNegative
    decay_shape: Literal["short", "long"]
    guess: _Probability
    slip: _Probability
    knowledge_topics: Annotated[PositiveInt, Field(le=1000)] | None
    knowledge_mean: _Mean
    knowledge_variance: _Variance
    knowledge_beta: _NonNegative | None
    knowledge_tau: _NonNegative
    knowledge_draw: _Probability | None
    positive_only: bool | None
    draw_factor: _Fraction
    greedy: bool
    weights_from: Literal["updated", "predicted"]
    weight_variance: _Variance
    weight_tau: _NonNegative
    learning_rate: _NonNegative
    population_weight: _Fraction
    switch_after: Annotated[NonNegativeInt, Field(le=10**9)]

    @property
    def needs_population(self) -> bool:
        """Whether other learners' engagement is one of the model's inputs."""
        return self.model in ("pink", "pink-switch")

    def build_kernel_params(self) -> KernelParams:
        """Return the kernel's parameters, with the model's default for each None setting."""
        is_knowledge_model = self.model == "knowledge"
        default_beta = 0.0 if is_knowledge_model else 0.35
        prior = (self.interest_mean, self.interest_variance)
        return KernelParams(
            MODELS.index(self.model),
            SkillParams(
                self.topics,
                *((0.5, 0.25) if self.model == "interest-tracing" else prior),
                self.interest_beta,
                self.interest_tau,
                self.interest_draw or 0.0,
                self.draw_factor,
            ),
            SkillParams(
                self.knowledge_topics or self.topics,
                self.knowledge_mean,
                self.knowledge_variance,
                default_beta if self.knowledge_beta is None else self.knowledge_beta,
                self.knowledge_tau,
                self.knowledge_draw or 0.0,
                self.draw_factor,
            ),
            is_knowledge_model if self.positive_only is None else self.positive_only,
            self.decay,
            self.decay_shape == "long",
            self.guess,
            self.slip,
            self.greedy,
            self.weights_from == "updated",
            self.weight_tau,
            self.learning_rate,
            self.switch_after,
        )

    def get_initial_weights(self) -> tuple[float, float, float, float]:
        """Return the initial weights of novelty, interest, the bias and the population."""
        population = self.population_weight if self.model == "pink" else 0.0
        return (1 - population) / 2, (1 - population) / 2, 0.0, population


def parse_settings(arguments: Mapping[str, Any]) -> Settings:
    """Return `arguments` as `Settings`, or raise `InputError` for the first invalid one."""
    try:
        return Settings.model_validate(arguments)
    except ValidationError as error:
        detail = error.errors()[0]
        name = str(detail["loc"][0])
        raise InputError(f"{name}={arguments[name]!r} is invalid. {detail['msg']}.") from None


def validate_number(
    name: str, value: object, minimum: float = -MAX_MAGNITUDE, maximum: float = MAX_MAGNITUDE
) -> float:
    """Return `value` as a float if it is finite and within the bounds, inclusive."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not minimum <= float(value) <= maximum:
        raise InputError(f"{name} must be from {minimum:g} to {maximum:g}, not {value!r}.")
    return float(value)
