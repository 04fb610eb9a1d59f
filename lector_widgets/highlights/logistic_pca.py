"""Logistic PCA of a binary matrix (Landgraf and Lee 2020)."""

import warnings
from collections.abc import Iterator
from itertools import islice, pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr, expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd, svd_flip
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from lector_widgets.errors import InputError
from lector_widgets.highlights.rasch import encode_signs
from lector_widgets.progress import create_progress_bar
from lector_widgets.validation import validate_integer

_Matrix = NDArray[Any]

_THREAD_POOLS = ThreadpoolController()
_MAX_DENSE_COLUMNS = 32
_BLOCK_CELLS = 2**16  # a block of this size stays in the CPU cache between operations


class LogisticPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Landgraf and Lee's logistic PCA with main effects, as a scikit-learn transformer.

    Args:
        n_components: The number of components, at most the smaller dimension of the data.
        m: The positive log-odds that represents a 1. A 0 is represented by `-m`.
        max_iter: The maximum number of iterations. Reaching it gives a `ConvergenceWarning`.
        tol: The gain in log-likelihood per cell below which fitting stops.

    Attributes:
        components_: The loadings, as components × columns.
        mean_: Each column's main effect, in log-odds.
        deviance_explained_: The share of the null deviance that the model explains.
        n_iter_: The number of iterations that were run.

    Example:
        >>> scores = lw.LogisticPCA(n_components=7).fit_transform(highlights.matrix("cells"))
    """

    def __init__(
        self, n_components: int = 2, m: float = 4, *, max_iter: int = 1000, tol: float = 1e-5
    ) -> None:
        self.n_components, self.m = n_components, m
        self.max_iter, self.tol = max_iter, tol

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit the components and main effects by minimizing the deviance.

        Args:
            X: A matrix of 0, 1 and NaN for missing cells.
            y: Ignored; present for scikit-learn compatibility.

        Returns:
            This model.

        Raises:
            InputError: If `X` has other values, or a parameter is out of range.
        """
        signs = self._validate_signs(X, reset=True)
        self._validate_parameters(min(signs.shape))
        ones, zeros = (signs > 0).sum(axis=0), (signs < 0).sum(axis=0)
        self.mean_ = float(self.m) * np.sign(ones - zeros)
        self.components_ = np.zeros((self.n_components, signs.shape[1]))
        self.deviance_explained_, self.n_iter_ = 0.0, 0
        if not (is_varied := (ones > 0) & (zeros > 0)).any():
            return self
        # Adjacent words often have equal columns, which get equal loadings, so deduplicate them.
        columns = np.ascontiguousarray(signs.T[is_varied])
        keys = columns.view(f"V{len(signs)}").ravel()
        _, first, inverse, counts = np.unique(keys, True, True, True)
        rates, observed = ones[is_varied] / (ones + zeros)[is_varied], (ones + zeros)[is_varied]
        rank = min(self.n_components, len(first))
        solution = self._run_solver(_Solver(columns[first].T, counts, self.m), rank, observed.sum())
        self.mean_[is_varied] = solution.means[inverse]
        self.components_[:rank, is_varied] = solution.loadings[inverse].T
        svd_flip(None, self.components_[:rank], u_based_decision=False)
        null_deviance = 2 * observed @ (entr(rates) + entr(1 - rates))
        self.deviance_explained_ = float(1 - solution.deviance / null_deviance)
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Project rows onto the components. A missing cell counts as its column's main effect.

        Args:
            X: A matrix of 0, 1 and NaN for missing cells.

        Returns:
            An array of rows × `n_components`.
        """
        check_is_fitted(self)
        signs = self._validate_signs(X, reset=False)
        centered = signs * float(self.m)
        np.subtract(centered, self.mean_, out=centered, where=signs != 0)
        return np.asarray(centered @ self.components_.T)

    def inverse_transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Convert component scores to probabilities.

        Args:
            X: An array of rows × `n_components`.

        Returns:
            An array of rows × columns with the probability of a 1.
        """
        check_is_fitted(self)
        return np.asarray(expit(check_array(X) @ self.components_ + self.mean_))

    def _run_solver(self, solver: "_Solver", n_components: int, cell_count: int) -> "_Iterate":
        iterates = pairwise(solver.iterate(n_components))
        with create_progress_bar(self.max_iter, "Logistic PCA", "step") as bar:
            for previous, current in islice(iterates, self.max_iter):
                self.n_iter_ += 1
                bar.update()
                if previous.deviance - current.deviance < 2 * self.tol * cell_count:
                    return current
        message = f"LogisticPCA did not converge in {self.max_iter} iterations. Increase max_iter."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return current

    def _validate_signs(self, X: ArrayLike, reset: bool) -> NDArray[np.int8]:
        cells = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        return encode_signs(cells, "LogisticPCA")

    def _validate_parameters(self, max_rank: int) -> None:
        if not (isinstance(self.n_components, Integral) and 1 <= self.n_components <= max_rank):
            raise InputError(
                f"n_components must be a whole number from 1 to {max_rank}, "
                f"the smaller dimension of X, not {self.n_components!r}."
            )
        if not (isinstance(self.m, Real) and 0 < self.m < np.inf):
            raise InputError(f"m must be a positive number, such as 4, not {self.m!r}.")
        validate_integer("max_iter", self.max_iter)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class _Iterate(NamedTuple):
    """One iterate of the solver: log-odds = `means` + `scores` × `loadings`ᵀ."""

    means: _Matrix
    scores: _Matrix
    loadings: _Matrix
    deviance: float


class _Solver:
    """Majorization-minimization on a matrix of signs, whose column j occurs `counts[j]` times.

    An iteration takes time proportional to rows × distinct columns × components. A matrix of
    columns × columns is formed only if there are few columns.
    """

    def __init__(self, signs: NDArray[np.int8], counts: _Matrix, m: float) -> None:
        # float32 halves the time, and its rounding error is far below a large matrix's tolerance.
        self._dtype = np.float32 if signs.size > _BLOCK_CELLS // 4 else np.float64
        self._signs: _Matrix = np.ascontiguousarray(signs, self._dtype)
        self._m = float(m)
        self._counts = counts.astype(self._dtype)[:, None]
        self._missing = np.flatnonzero(signs == 0)
        self._missing_share = (signs == 0).mean(axis=0)
        self._column_means = m * signs.mean(axis=0)
        self._centered, self._working = np.empty_like(self._signs), np.empty_like(self._signs)
        block_rows = max(_BLOCK_CELLS // signs.shape[1], 8)
        self._blocks = [slice(row, row + block_rows) for row in range(0, len(signs), block_rows)]

    def iterate(self, rank: int) -> Iterator[_Iterate]:
        """Yield the initial iterate, from ordinary PCA, then iterates with Nesterov momentum."""
        sqrt_counts, means = np.sqrt(self._counts), self._column_means.astype(self._dtype)
        centered = (self._signs - self._signs.mean(axis=0)) * sqrt_counts.T
        with _THREAD_POOLS.limit(limits=1):  # NumPy's and SciPy's thread pools would contend
            *_, axes = randomized_svd(centered, rank, n_oversamples=20, n_iter=4, random_state=0)
        del centered
        self._update_centered(means)
        previous = current = self._evaluate_iterate(means, axes.T / sqrt_counts)
        # Narrow matrices are fast without momentum, so they take the steps of R's logisticPCA.
        streak, accelerate = 0, len(means) > _MAX_DENSE_COLUMNS
        while True:
            yield current
            proposal = self._take_step(current, previous, momentum=streak / (streak + 3))
            if streak and proposal.deviance > current.deviance:
                proposal, streak = self._take_step(current, previous, momentum=0), 0
            previous, current, streak = current, proposal, streak + accelerate

    def _take_step(self, current: _Iterate, previous: _Iterate, momentum: float) -> _Iterate:
        current_weight, previous_weight = 1 + momentum, -momentum
        scores = np.hstack([current_weight * current.scores, previous_weight * previous.scores])
        loadings = np.vstack([current.loadings.T, previous.loadings.T])
        means = current_weight * current.means + previous_weight * previous.means
        for rows in self._blocks:
            # working value = log-odds + 4 × (observed − probability)
            log_odds, signs = scores[rows] @ loadings + means, self._signs[rows]
            self._working[rows] = log_odds + 2 * signs * (1 - signs * np.tanh(log_odds / 2))
        saturated = self._column_means + self._missing_share * current.means
        projected = current.loadings @ (saturated @ (self._counts * current.loadings))
        means = (self._working.mean(axis=0, dtype=float) - projected).astype(self._dtype)
        self._working -= means
        self._update_centered(means)
        loadings = self._update_loadings(current.loadings, previous.loadings)
        return self._evaluate_iterate(means, loadings)

    def _update_centered(self, means: _Matrix) -> None:
        """Subtract `means` from the saturated log-odds. A missing cell is imputed by its mean."""
        for rows in self._blocks:
            np.subtract(self._m * self._signs[rows], means, out=self._centered[rows])
        self._centered.ravel()[self._missing] = 0

    def _update_loadings(self, loadings: _Matrix, previous: _Matrix) -> _Matrix:
        """Return the top eigenvectors of CᵀW + WᵀC − CᵀC, for centered C and working values W.

        With many columns, the search is restricted to the span of the last two loadings and the
        gradient, as in LOBPCG. It contains `loadings`, so the bound on the deviance cannot
        increase.
        """
        (columns, n_components), sqrt_counts = loadings.shape, np.sqrt(self._counts)
        if columns <= max(_MAX_DENSE_COLUMNS, 3 * n_components):
            basis = np.eye(columns, dtype=self._dtype)
        else:
            centered, working = self._project_onto(self._counts * loadings)
            gradient = (working - centered).T @ self._centered + centered.T @ self._working
            basis = np.linalg.qr(sqrt_counts * np.hstack([loadings, gradient.T, previous]))[0]
        centered, working = self._project_onto(sqrt_counts * basis)
        half_form = centered.T @ (working - centered / 2)
        eigenvectors = np.linalg.eigh(half_form + half_form.T)[1][:, : -n_components - 1 : -1]
        return np.asarray(basis @ eigenvectors / sqrt_counts)

    def _project_onto(self, vectors: _Matrix) -> tuple[_Matrix, _Matrix]:
        return self._centered @ vectors, self._working @ vectors

    def _evaluate_iterate(self, means: _Matrix, loadings: _Matrix) -> _Iterate:
        scores, axes = self._centered @ (self._counts * loadings), loadings.T.copy()
        deviance = 0.0
        for rows in self._blocks:
            margins = (scores[rows] @ axes + means) * self._signs[rows]
            # NumPy's log is vectorized on more CPUs than its log1p and logaddexp.
            magnitudes = np.abs(margins)
            losses = np.log(1 + np.exp(-magnitudes)) + (magnitudes - margins) / 2
            if len(self._missing):
                losses *= self._signs[rows] != 0
            deviance += 2 * float((losses @ self._counts).sum(dtype=float))
        return _Iterate(means, scores, loadings, deviance)
