import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit

import lector_widgets as lw
from lector_widgets.errors import InputError

DIFFICULTIES = np.linspace(-1.5, 1.5, 12)


def simulate_answers(student_count):
    rng = np.random.default_rng(0)
    ability = rng.normal(size=student_count)
    answers = 1.0 * (
        1.3 * (ability[:, None] - DIFFICULTIES) > rng.logistic(size=(student_count, 12))
    )
    return np.where(rng.random(answers.shape) < 0.3, np.nan, answers), ability


def test_rasch_matches_ltm_estimates_on_lsat(real_data):
    model = lw.Rasch().fit(pd.read_csv(real_data / "highlights/lsat6.csv"))
    published = [-3.6153, -1.3224, -0.3176, -1.7301, -2.7802]
    assert model.difficulties_.tolist() == pytest.approx(published, abs=1e-4)
    assert model.discrimination_ == pytest.approx(0.7551, abs=1e-4)
    assert model.log_likelihood_ == pytest.approx(-2466.938, abs=1e-3)


def test_ability_is_monotonic_in_total_when_answers_are_complete(real_data):
    answers = np.loadtxt(real_data / "highlights/winchell2020-quiz.csv", delimiter=",")
    abilities = lw.Rasch().fit(answers).abilities_.round(8)
    assert stats.spearmanr(abilities, answers.sum(axis=1)).statistic == pytest.approx(1)


def test_rasch_recovers_parameters_when_answers_are_missing():
    answers, ability = simulate_answers(4000)
    model = lw.Rasch().fit(answers)
    assert model.difficulties_.to_numpy() == pytest.approx(DIFFICULTIES, abs=0.13)
    assert model.discrimination_ == pytest.approx(1.3, abs=0.06)
    assert np.corrcoef(model.abilities_, ability)[0, 1] > 0.8


def test_log_likelihood_matches_numerical_integral():
    answers, _ = simulate_answers(30)
    model = lw.Rasch().fit(answers)

    def compute_density(ability):
        probability = expit(model.discrimination_ * (ability - model.difficulties_.to_numpy()))
        return np.nanprod(np.abs(1 - answers - probability), axis=1) * stats.norm.pdf(ability)

    assert model.log_likelihood_ == pytest.approx(
        np.log(integrate.quad_vec(compute_density, -9, 9)[0]).sum()
    )


def test_rasch_handles_constant_and_empty_rows_and_columns():
    answers = pd.DataFrame(simulate_answers(100)[0])
    answers.iloc[:3] = np.array([[1], [0], [np.nan]])
    baseline = lw.Rasch().fit(answers)
    model = lw.Rasch().fit(answers.assign(easy=1, hard=0, unasked=np.nan))
    np.testing.assert_allclose(
        model.difficulties_, [*baseline.difficulties_, -np.inf, np.inf, np.nan]
    )
    assert (model.abilities_.idxmax(), model.abilities_.idxmin()) == (0, 1)
    assert model.abilities_[2] == pytest.approx(0, abs=1e-9)
    assert "100 students and 15 questions" in model._repr_html_()


def test_fit_answers_matches_fit():
    answers = pd.DataFrame(simulate_answers(50)[0])
    long_table = answers.melt(ignore_index=False)
    model = lw.Rasch().fit_answers(long_table.index, long_table["variable"], long_table["value"])
    np.testing.assert_allclose(model.abilities_, lw.Rasch().fit(answers).abilities_)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([[1, 2]], "column 2 holds 2"),
        ([["ann", 1]], "ids in the index"),
        ([[1], [1]], "both right"),
    ],
)
def test_fit_raises_when_answers_are_invalid(answers, message):
    with pytest.raises(InputError, match=message):
        lw.Rasch().fit(answers)
