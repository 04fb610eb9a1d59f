import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lector_widgets as lw
from lector_widgets.errors import InputError
from lector_widgets.highlights.scores import compute_section_scores
from tests.highlights.quiz_simulation import create_session_highlights, simulate_quiz

FULLY_ADJUSTED = "Within students, adjusted"


def compute_benefit_table(*arguments):
    return lw.highlight_benefit(*arguments).table.set_index("comparison")


def test_unadjusted_comparisons_match_group_means_and_paired_t_test():
    result = lw.highlight_benefit(*simulate_quiz(0, effect=0.3))
    table, sessions = result.table.set_index("comparison"), result.sessions
    means = sessions.groupby("highlighted")["score"].mean()
    assert table.loc["Overall", ["not_highlighted", "highlighted"]].tolist() == pytest.approx(
        means.tolist()
    )
    student_means = sessions.pivot_table("score", "student", "highlighted").dropna()
    t_test = stats.ttest_rel(student_means[True], student_means[False])
    actual = table.loc["Within students", ["highlighted", "low", "high", "p_value", "students"]]
    assert actual.tolist() == pytest.approx(
        [
            student_means[True].mean(),
            *t_test.confidence_interval(),
            t_test.pvalue,
            len(student_means),
        ]
    )


def test_section_scores_are_adjusted_by_least_squares():
    highlights, answers = simulate_quiz(1, effect=1, diligence=1, ease=1)
    result = lw.highlight_benefit(highlights, compute_section_scores(answers))
    design = pd.get_dummies(result.sessions[["highlighted", "student", "section"]]).astype(float)
    assert result.table["difference"].iloc[-1] == pytest.approx(
        np.linalg.lstsq(design, result.sessions["score"])[0][0]
    )
    assert result.rasch is None
    assert "each section's mean" in repr(result)


@pytest.mark.parametrize(
    ("confounder", "biased", "unbiased"),
    [
        ("diligence", "Adjusted for difficulty", "Within students"),
        ("ease", "Within students", "Adjusted for difficulty"),
    ],
)
def test_confounder_biases_only_comparisons_that_omit_it(confounder, biased, unbiased):
    rejections = [
        compute_benefit_table(*simulate_quiz(seed, **{confounder: 1.2}))["p_value"] <= 0.05
        for seed in range(60)
    ]
    rates = pd.concat(rejections, axis="columns").mean(axis="columns")
    assert rates[["Overall", biased]].min() > 0.6
    assert rates[[unbiased, FULLY_ADJUSTED]].max() <= 0.12


def test_verdict_reports_simulated_effect_without_claiming_causation():
    result = lw.highlight_benefit(
        *simulate_quiz(2, effect=0.8, diligence=1, ease=1, student_count=200)
    )
    assert result.verdict.startswith("Highlighting goes with higher scores for the same student at")
    assert "does not show that it causes" in result._repr_html_()
    assert result.rasch.difficulties_.index.names == ["section", "question"]
    confounded = lw.highlight_benefit(*simulate_quiz(2, diligence=1, ease=1))
    assert "higher overall, but" in confounded.verdict


def test_benefit_has_rows_and_chart_panel_per_subject():
    highlights, answers = simulate_quiz(3)
    answers["subject"] = np.where(answers["section"] < "c4", "生物", "Physics")
    result = lw.highlight_benefit(highlights, answers)
    assert result.table["subject"].unique().tolist() == ["All subjects", "Physics", "生物"]
    subject_table = compute_benefit_table(highlights, answers[answers["subject"] == "生物"])
    assert result.table["difference"].iloc[8] == pytest.approx(
        subject_table["difference"]["Overall"]
    )
    assert len(lw.chart(result).altair.to_dict()["vconcat"]) == 3


def test_within_student_p_values_are_nan_when_there_is_one_section():
    highlights, answers = simulate_quiz(4, section_count=1)
    unknown_section = answers.head(2).assign(section="other")
    result = lw.highlight_benefit(highlights, pd.concat([answers.iloc[60:], unknown_section]))
    assert result.table["p_value"].isna().tolist() == [False, False, True, True]
    assert "Left out 2 scores" in repr(result)
    assert "highlighted sessions with no score" in repr(result)


@pytest.mark.parametrize("highlighter_count", [0, 2, 20])
def test_benefit_is_untested_when_either_group_is_too_small(highlighter_count):
    scores = pd.DataFrame(
        {"student": [f"s{n}" for n in range(20)], "section": "a", "score": range(20)}
    )
    result = lw.highlight_benefit(
        create_session_highlights(scores.head(highlighter_count), ["a"]), scores
    )
    assert result.verdict.startswith("Too few to tell")
    assert lw.chart(result).altair.to_dict()["description"] == result.verdict


def test_p_values_are_one_when_scores_are_constant():
    highlights, answers = simulate_quiz(5)
    assert compute_benefit_table(highlights, answers.assign(correct=1))["p_value"].min() > 0.999


@pytest.mark.parametrize("column", ["student", "section"])
def test_benefit_raises_when_no_ids_match(column):
    highlights, answers = simulate_quiz(6)
    with pytest.raises(InputError, match=f"No {column} id matches"):
        lw.highlight_benefit(highlights, answers.assign(**{column: "x" + answers[column]}))
