"""The β-VAE as a scikit-learn transformer."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count
from lector_widgets.latent import serialization
from lector_widgets.latent.axes import create_axis_labels
from lector_widgets.latent.diagnostics import (
    AxisStudy,
    DimensionStudy,
    ReconstructionStudy,
    study_axes,
    study_dimensions,
    study_reconstruction,
)
from lector_widgets.latent.network import MethodName, resolve_settings, run_inference
from lector_widgets.latent.prediction_evaluation import PredictionStudy, study_prediction
from lector_widgets.latent.preprocessing import (
    TargetEncoder,
    align_outcomes,
    join_outcomes,
    to_feature_table,
    validate_points,
)
from lector_widgets.latent.training import MIN_ACTIVE_VARIANCE, FittedModel, fit_model
from lector_widgets.students.matching import check_row_order
from lector_widgets.validation import validate_integer


class BetaVAE(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A β-VAE transformer that embeds each student as a Gaussian in a few dimensions.

    It scales raw counts and accepts missing values. Rows of pandas input are matched by student,
    and columns by name. Where scikit-learn pairs rows by position, scores in another order raise
    `InputError`. None selects the method's default, given below for `"lector"` and then for
    `"paper"`.

    Args:
        n_components: The number of latent dimensions.
        method: `"lector"` preserves neighbourhoods and trains on smoothed scores. `"paper"` uses
            the paper's layers and only its equation 3, and often collapses.
        alpha: The weight of the reconstruction's mean squared error (20; 1).
        beta: The weight of the KL divergence (0.2; 1). Higher values widen the posteriors.
        gamma: The weight of the prediction error in scores or grades (120; 1).
        neighbours: The weight of the neighbourhood-preserving loss (25; 0).
        encoder_layers: The encoder's hidden layer sizes (96, 64, 32; 19, 19).
        decoder_layers: The decoder's hidden layer sizes (64; 19, 19, 20).
        regressor_layers: The regressor's hidden layer sizes (16; 3).
        max_steps: The maximum number of training batches (400; 1,000). `"lector"` also limits it to
            two per student or 200, whichever is greater. Training ends early if the loss stops
            improving.
        random_state: The seed, or None for a random seed at each fit.

    Attributes:
        axis_names_: A short description of each latent axis.
        loss_curve_: The loss at every 25th step.
        feature_names_in_: The names of the training features.
        n_features_in_: The number of training features.

    Example:
        >>> vae = lw.BetaVAE(n_components=3, random_state=0).fit(last_year.activity(), scores)
        >>> vae.transform(this_year.activity())
    """

    def __init__(
        self,
        n_components: int = 3,
        *,
        method: MethodName = "lector",
        alpha: float | None = None,
        beta: float | None = None,
        gamma: float | None = None,
        neighbours: float | None = None,
        encoder_layers: Sequence[int] | None = None,
        decoder_layers: Sequence[int] | None = None,
        regressor_layers: Sequence[int] | None = None,
        max_steps: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.neighbours = neighbours
        self.encoder_layers = encoder_layers
        self.decoder_layers = decoder_layers
        self.regressor_layers = regressor_layers
        self.max_steps = max_steps
        self.random_state = random_state

    def fit(self, features: Any, scores: Any = None) -> Self:
        """Train the model. An interruption or an error leaves it unchanged.

        Args:
            features: A numeric table of students × features. NaN is allowed.
            scores: Optional scores, grade labels or booleans for supervision, some of which may be
                missing. A Series, DataFrame, dict or file is matched by id, and a list or array by
                position.

        Returns:
            This model.

        Raises:
            InputError: If a column is not numeric, or there are fewer than 5 students.
        """
        settings, table = resolve_settings(self.get_params()), to_feature_table(features)
        outcomes = None
        if scores is not None:
            table, outcomes, notes = join_outcomes(features, scores)
            if notes:
                warnings.warn(" ".join(notes), InputWarning, stacklevel=2)
        model = fit_model(table, outcomes, settings)
        means = run_inference(model.network.encode_means, model.scaler.transform(table.to_numpy()))
        if inactive_count := int((means.var(axis=0) < MIN_ACTIVE_VARIANCE).sum()):
            message = (
                f"The map leaves {inactive_count} of {format_count(means.shape[1], 'dimension')} "
                "unused. In Python, lower beta or n_components."
            )
            warnings.warn(message, InputWarning, stacklevel=2)
        return self._set_fitted_model(model)

    def prepare(self, features: Any) -> FloatArray:
        """Scale and impute features, as the encoder's input.

        Args:
            features: A numeric table of students × features. NaN is allowed.

        Returns:
            An array of students × training features.
        """
        return self._model.scaler.transform(self._validate_features(features).to_numpy())

    def transform(self, features: Any) -> FloatArray:
        """Compute each student's posterior mean.

        Args:
            features: A numeric table of students × features. NaN is allowed.

        Returns:
            An array of students × `n_components`.
        """
        return run_inference(self._model.network.encode_means, self.prepare(features))

    def deviations(self, features: Any) -> FloatArray:
        """Compute each student's posterior standard deviations.

        Args:
            features: A numeric table of students × features. NaN is allowed.

        Returns:
            An array of students × `n_components`.
        """
        return run_inference(self._model.network.encode_deviations, self.prepare(features))

    def sample(self, features: Any, n: int = 25) -> FloatArray:
        """Sample each student's posterior, with the same seed at every call.

        Args:
            features: A numeric table of students × features. NaN is allowed.
            n: The number of samples per student.

        Returns:
            An array of students × `n` × `n_components`.
        """
        means, deviations = np.asarray(self.transform(features)), self.deviations(features)
        generator = np.random.default_rng(self._model.settings.random_state)
        shape = len(means), validate_integer("n", n), means.shape[1]
        return generator.normal(means[:, None], deviations[:, None], shape)

    def inverse_transform(self, points: Any) -> FloatArray:
        """Decode latent points to features.

        Args:
            points: An array of points × `n_components`.

        Returns:
            An array of points × features in the original units, clipped to the training range.
        """
        points = validate_points(points, self._model.settings.n_components)
        decoded = run_inference(self._model.network.decoder, points)
        return self._model.scaler.inverse_transform(decoded)

    def predict(self, features: Any) -> NDArray[Any]:
        """Predict each student's score or most probable grade.

        Args:
            features: A numeric table of students × features. NaN is allowed.

        Returns:
            An array with one value per student.

        Raises:
            InputError: If the model was fitted without scores.
        """
        return self._target_encoder.decode(self._predict_outputs(features))

    @available_if(lambda self: not hasattr(self, "fitted_") or hasattr(self, "classes_"))  # type: ignore[untyped-decorator]
    def predict_proba(self, features: Any) -> FloatArray:
        """Predict class probabilities. Available only after fitting to labels or booleans.

        Args:
            features: A numeric table of students × features. NaN is allowed.

        Returns:
            An array of students × `classes_`.
        """
        return np.asarray(softmax(self._predict_outputs(features), axis=1))

    def score(self, features: Any, scores: Any = None) -> float:
        """Evaluate the predictions, or else the reconstruction.

        Args:
            features: A numeric table of students × features. NaN is allowed.
            scores: The true outcomes, of the kind given to `fit`.

        Returns:
            R² for scores, or accuracy for labels. If `scores` is None or the model is unsupervised,
            the R² of the reconstructed features.
        """
        if scores is None or self._model.target is None:
            means = np.asarray(self.transform(features))
            decoded = run_inference(self._model.network.decoder, means)
            return float(r2_score(self.prepare(features), decoded, multioutput="variance_weighted"))
        check_row_order(features, scores)
        outcomes = align_outcomes(features, scores)
        if bool(self._target_encoder.classes) == pd.api.types.is_float_dtype(outcomes):
            outcome_type = "letters or flags" if self._target_encoder.classes else "scores"
            raise InputError(
                f"The model was fitted on {outcome_type}. Give {outcome_type} here too."
            )
        y_true, y_pred = outcomes.dropna().tolist(), self.predict(features)[outcomes.notna()]
        return float((accuracy_score if self._target_encoder.classes else r2_score)(y_true, y_pred))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Get the labels of the latent axes.

        Args:
            input_features: Ignored; present for scikit-learn compatibility.

        Returns:
            An array of `"z1"`, `"z2"` and so on.
        """
        return np.array(create_axis_labels(self._model.settings.n_components), object)

    def study_prediction(
        self, features: Any, scores: Any, folds: int = 5, repeats: int = 1
    ) -> PredictionStudy:
        """Cross-validate predictions from the latent space against other methods.

        Each fold fits new models with these parameters, so this one need not be fitted and is not
        changed.

        Args:
            features: A numeric table of students × features. NaN is allowed.
            scores: Scores, grade labels or booleans, as in `fit`.
            folds: The number of folds, at least 2.
            repeats: The number of repetitions of the cross-validation.

        Returns:
            A `PredictionStudy`.

        Raises:
            InputError: If fewer than 15 students, or fewer than 2 per fold, have an outcome.
        """
        if scores is None:
            raise InputError("study_prediction needs scores or grades by student, not None.")
        table, outcomes, notes = join_outcomes(features, scores)
        counts = validate_integer("folds", folds, minimum=2), validate_integer("repeats", repeats)
        study = study_prediction(table, outcomes, resolve_settings(self.get_params()), *counts)
        study.notes.extend(notes)
        return study

    def study_reconstruction(self, cohorts: Any) -> ReconstructionStudy:
        """Measure how each cohort's features differ from their reconstruction.

        Args:
            cohorts: A table of students × features, or a dict of tables by cohort name.

        Returns:
            A `ReconstructionStudy`.
        """
        cohorts_by_name = cohorts if isinstance(cohorts, Mapping) else {"Students": cohorts}
        tables = {
            str(name): self._validate_features(cohort) for name, cohort in cohorts_by_name.items()
        }
        return study_reconstruction(self._model, tables)

    def study_dimensions(self, features: Any) -> DimensionStudy:
        """Measure each dimension's KL divergence, and detect collapsed dimensions.

        Args:
            features: A numeric table of students × features. NaN is allowed.

        Returns:
            A `DimensionStudy`.
        """
        return study_dimensions(self._model, self._validate_features(features))

    def study_axes(self, features: Any, strongest: int = 5) -> AxisStudy:
        """Find the features most correlated with each axis, and decode a traversal of it.

        Args:
            features: A numeric table of students × features. NaN is allowed.
            strongest: The number of features per axis.

        Returns:
            An `AxisStudy`.
        """
        model, table = self._model, self._validate_features(features)
        return study_axes(model, table, validate_integer("strongest", strongest))

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a safetensors file, which contains no student ids.

        Args:
            path: The output file.
        """
        serialization.write_model(self._model, Path(path).expanduser())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that `save` wrote.

        Args:
            path: The safetensors file.

        Returns:
            The fitted model.

        Raises:
            InputError: If the file is not such a model, is corrupt or has a newer format.
        """
        model = serialization.read_model(Path(path).expanduser())
        return cls(**dict(model.settings))._set_fitted_model(model)

    @property
    def classes_(self) -> NDArray[Any]:
        """The grade labels or booleans that the model was fitted to."""
        if not (self._model.target and self._model.target.classes):
            raise AttributeError("Only a model fitted on letters or flags has classes_.")
        return np.array(self._model.target.classes)

    @property
    def _model(self) -> FittedModel:
        check_is_fitted(self, "fitted_")
        return self.fitted_

    @property
    def _target_encoder(self) -> TargetEncoder:
        if self._model.target is None:
            raise InputError("This model was fitted without scores. Use fit(features, scores).")
        return self._model.target

    def _validate_features(self, features: Any) -> pd.DataFrame:
        return to_feature_table(features, self._model.features)

    def _predict_outputs(self, features: Any) -> FloatArray:
        return run_inference(self._model.network.predict_outputs, self.prepare(features))

    def _set_fitted_model(self, model: FittedModel) -> Self:
        self.fitted_: FittedModel = model
        self.feature_names_in_ = np.array(model.features, object)
        self.n_features_in_ = len(model.features)
        self.axis_names_, self.loss_curve_ = model.axis_names, model.loss_curve
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
