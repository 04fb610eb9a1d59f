"""The Rasch model of question difficulty and student ability."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, sparse
from scipy.special import expit, log_expit, log_softmax, logit, logsumexp

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.result_html import render_result_html

# A uniform grid: Gauss-Hermite nodes are too sparse for a student with hundreds of answers.
_ABILITY_GRID = np.linspace(-6, 6, 121)
_LOG_PRIOR = log_softmax(-(_ABILITY_GRID**2) / 2)
# Unbounded, it would tend to 0 for unrelated answers and to infinity for perfectly ordered ones.
_DISCRIMINATION_BOUNDS = (0.01, 10)


class Rasch:
    """A Rasch model with standard normal abilities, fitted by marginal maximum likelihood.

    P(correct) = logistic(discrimination × (ability − difficulty)).

    Attributes:
        difficulties_: Each question's difficulty. It is −inf if all answers are correct, inf if
            none is, and NaN with no answers.
        abilities_: Each student's posterior mean ability.
        discrimination_: The discrimination shared by all questions, from 0.01 to 10.
        log_likelihood_: The marginal log-likelihood.
        table_: A row per question, with `difficulty`, `answers` and `share_right`.

    Example:
        >>> lw.Rasch().fit(answers).difficulties_
    """

    def fit(self, answers: "ArrayLike | pd.DataFrame") -> Self:
        """Fit the model to a matrix of answers.

        Args:
            answers: Students × questions, with 1 for correct, 0 for incorrect and NaN for
                unanswered. A DataFrame's labels are used as ids.

        Returns:
            This model.

        Raises:
            InputError: If `answers` has other values.
        """
        try:
            table = pd.DataFrame(answers)  # type: ignore[arg-type]
            cells = table.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            expected = "students × questions of 0, 1 and NaN, with any ids in the index"
            raise InputError(f"Rasch needs {expected}: {error}") from None
        signs = encode_signs(cells, "Rasch")
        student, question = signs.nonzero()
        is_correct = signs[student, question] > 0
        return self._fit_indices(student, question, is_correct, table.index, table.columns)

    def fit_answers(self, student: ArrayLike, question: ArrayLike, correct: ArrayLike) -> Self:
        """Fit the model to three columns with a row per answer, which suits sparse data.

        Args:
            student: Each answer's student id.
            question: Each answer's question id.
            correct: 1 for correct, 0 for incorrect, or NaN for unanswered.

        Returns:
            This model.

        Raises:
            InputError: If the lengths differ, or an id is missing.
        """
        signs = encode_signs(np.asarray(correct, float)[:, None], "Rasch")[:, 0]
        rows, students = pd.Index(np.asarray(student)).factorize(sort=True)
        columns, questions = pd.Index(np.asarray(question)).factorize(sort=True)
        if not len(rows) == len(columns) == len(signs) or (rows < 0).any() or (columns < 0).any():
            raise InputError("Rasch needs one student and one question for each answer.")
        mask = signs != 0
        return self._fit_indices(rows[mask], columns[mask], signs[mask] > 0, students, questions)

    def _fit_indices(
        self,
        student: NDArray[Any],
        question: NDArray[Any],
        is_correct: NDArray[np.bool_],
        students: "pd.Index[Any]",
        questions: "pd.Index[Any]",
    ) -> Self:
        counts = np.bincount(question, minlength=len(questions))
        accuracy = np.bincount(question, is_correct, len(questions)) / np.where(
            counts, counts, np.nan
        )
        is_varied = (accuracy > 0) & (accuracy < 1)
        if not is_varied.any():
            raise InputError("Rasch needs a question with both right and wrong answers.")
        shape = len(students), len(questions)
        answered, correct = (
            sparse.csr_array((values, (student, question)), shape, float)[:, is_varied]
            for values in (np.ones(len(is_correct)), is_correct.astype(float))
        )
        easiness = logit(accuracy)
        likelihood = _MarginalLikelihood(answered, correct)
        estimates, self.discrimination_ = likelihood.maximize(easiness[is_varied])
        easiness[is_varied] = estimates
        self.log_likelihood_, posterior = likelihood.evaluate(estimates, self.discrimination_)
        difficulties = -easiness / self.discrimination_
        self.difficulties_ = pd.Series(difficulties, questions, name="difficulty")
        self.abilities_ = pd.Series(posterior @ _ABILITY_GRID, students, name="ability")
        self.table_ = self.difficulties_.to_frame().assign(answers=counts, share_right=accuracy)
        return self

    def probability(self, ability: ArrayLike, difficulty: ArrayLike) -> NDArray[np.float64]:
        """Compute the probability of a correct answer, with the fitted discrimination.

        Args:
            ability: One ability or an array of them.
            difficulty: One difficulty or an array, broadcast against `ability`.

        Returns:
            The probabilities, in the broadcast shape.
        """
        log_odds = self.discrimination_ * (np.asarray(ability) - np.asarray(difficulty))
        return np.asarray(expit(log_odds))

    def __repr__(self) -> str:
        if not hasattr(self, "table_"):
            return "Rasch()"
        return (
            f"Rasch model of {format_count(len(self.abilities_), 'student')} and "
            f"{format_count(len(self.table_), 'question')}: "
            f"discrimination {self.discrimination_:.2f}, "
            f"log-likelihood {self.log_likelihood_:,.1f}"
        )

    def _repr_html_(self) -> str:
        return render_result_html(repr(self), [], getattr(self, "table_", pd.DataFrame()))


class _MarginalLikelihood:
    """The marginal likelihood of answers, with log-odds = easiness + discrimination × ability."""

    def __init__(self, answered: Any, correct: Any) -> None:
        self._answered = answered
        self._student_totals, self._question_totals = correct.sum(axis=1), correct.sum(axis=0)

    def evaluate(self, easiness: NDArray[Any], discrimination: float) -> tuple[float, NDArray[Any]]:
        """Return the log-likelihood, and each student's posterior over the grid of abilities."""
        ability_terms = discrimination * _ABILITY_GRID
        joint = self._answered @ log_expit(-easiness[:, None] - ability_terms) + _LOG_PRIOR
        joint += np.outer(self._student_totals, ability_terms)
        marginal = logsumexp(joint, axis=1, keepdims=True)
        return float(marginal.sum() + self._question_totals @ easiness), np.exp(joint - marginal)

    def maximize(self, initial: NDArray[Any]) -> tuple[NDArray[Any], float]:
        """Return the maximum-likelihood easiness of each question, and the discrimination."""
        # Scaling each parameter by its approximate standard error greatly speeds up convergence.
        information = self._question_totals * expit(-initial)
        scale = np.append(information, len(self._student_totals)) ** -0.5

        def compute_loss(scaled: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            easiness, discrimination = scaled[:-1] * scale[:-1], scaled[-1] * scale[-1]
            log_likelihood, posterior = self.evaluate(easiness, discrimination)
            probability = expit(easiness[:, None] + discrimination * _ABILITY_GRID)
            expected = (self._answered.T @ posterior) * probability
            # gradient = observed − expected correct answers (Fisher's identity)
            residuals = self._student_totals @ posterior - expected.sum(axis=0)
            easiness_gradient = self._question_totals - expected.sum(axis=1)
            gradient = np.append(easiness_gradient, residuals @ _ABILITY_GRID)
            return -log_likelihood, -gradient * scale

        bounds = [(None, None)] * len(initial) + [np.divide(_DISCRIMINATION_BOUNDS, scale[-1])]
        scaled = np.append(initial, 1) / scale
        result = optimize.minimize(
            compute_loss, scaled, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-12
        )
        return result.x[:-1] * scale[:-1], float(result.x[-1] * scale[-1])


def encode_signs(cells: NDArray[Any], model_name: str) -> NDArray[np.int8]:
    """Map 1 to 1, 0 to −1 and NaN to 0. Raise `InputError` for any other value in `cells`."""
    signs: NDArray[np.int8] = (cells == 1).astype(np.int8) - (cells == 0).astype(np.int8)
    if (is_invalid := (signs == 0) & ~np.isnan(cells)).any():
        row, column = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
        raise InputError(
            f"{model_name}: row {row + 1}, column {column + 1} holds {cells[row, column]:g}. "
            "Give 0 or 1, and NaN where a cell is missing."
        )
    return signs
