import operator

import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.errors import SettingError
from lector_widgets.students import Outcomes

IDS = [f"s{index}" for index in range(8)]
ONE_TO_FIVE = [5, 5, 1, 2, 3, 4, 1, 2]
DEGREE_CLASSES = ["Fail", "3rd", "1st", "2:1", "2:2", "2:1", "1st", "2:2"]


def make_outcomes(values):
    return Outcomes(pd.Series(values, IDS))


def list_flagged(rule):
    return sorted(rule.at_risk.index[rule.at_risk])


@pytest.mark.parametrize(
    ("values", "at_risk", "description"),
    [
        ([30, 59, 60, 70, 80, 90, 100, 104], None, "a score under 60"),
        ([6, 9.5] + [15] * 6, 10, "a score under 10"),
        ([6, 9.5] + [15] * 6, "10", "a score under 10"),
        ([6, 9.5] + [15] * 6, "≤ 9,5", "a score of 9.5 or less"),
        (ONE_TO_FIVE, "> 4", "a score over 4"),
        (ONE_TO_FIVE, ">=5", "a score of 5 or more"),
        (ONE_TO_FIVE, [5, 6], "a score of 5 or 6"),
        ([0, 0] + [1] * 6, "== 0", "a score of 0"),
        ([True, True] + [False] * 6, None, "a value of True"),
        (list("DFAABBCS"), None, "a grade of D or F"),
        (list("DFAABBCS"), "d, e, f", "a grade of D or F"),
        (list("FFAABBDS"), "Fail", "a grade of F"),
        (list("UUSSSSSS"), None, "a grade of Fail"),
        (list("FFPPPPPP"), "F", "a grade of Fail"),
        (DEGREE_CLASSES, ["3RD", "fail"], "a grade of 3rd or Fail"),
        (["2:2", "2:2"] + ["1st"] * 6, "2:2", "a grade of 2:2"),
    ],
)
def test_rule_flags_the_first_two_students(values, at_risk, description):
    rule = make_outcomes(values).resolve_rule(at_risk)
    assert (list_flagged(rule), rule.description) == (["s0", "s1"], description)


@pytest.mark.parametrize(
    ("values", "at_risk", "message", "choice"),
    [
        ([0, 0] + [1] * 6, None, "from 0 to 1", "== 0"),
        (ONE_TO_FIVE, None, "from 1 to 5", "> 4"),
        (ONE_TO_FIVE, 5, "flags 6 of 8", ">= 5"),
        ([6, 6] + [15] * 6, None, "from 6 to 15", "< 10"),
        ([20, 28, 61, 62, 64, 66, 68, 70], None, "from 20 to 70", "< 35"),
        ([0, 300] + [750] * 6, None, "from 0 to 750", "< 500"),
        (["30/80", "35/80"] + ["78/80"] * 6, None, "out of 80", "< 40"),
        ([20, 30, 45, 50, 55, 58, 70, 95], None, "flags 6 of 8", "< 40"),
        (list("DDDDFFAB"), None, "flags 6 of 8", "F"),
        (DEGREE_CLASSES, None, "no default rule", "Fail"),
        (DEGREE_CLASSES, ["Fail", "3th"], "Nobody has the grade '3th'", "3rd"),
        (list("DFAABBCS"), ["C-", "D"], r"without \+ and -", "D, F"),
        ([6, 6] + [15] * 6, "F", "Only percentages", "< 10"),
        ([6, 6] + [15] * 6, "< 5", "flags no student", "< 10"),
        ([6, 6] + [15] * 6, 60, "flags every student", "< 10"),
    ],
)
def test_resolve_rule_raises_with_valid_choices_when_rule_is_ambiguous(
    values, at_risk, message, choice
):
    outcomes = make_outcomes(values)
    with pytest.raises(SettingError, match=message) as error:
        outcomes.resolve_rule(at_risk)
    assert error.value.setting == "at_risk"
    assert choice in error.value.choices
    assert 0 < outcomes.resolve_rule(choice).at_risk.sum() < len(IDS)


@pytest.mark.parametrize("seed", range(10))
def test_comparisons_equal_python_operators(seed):
    generator = np.random.default_rng(seed)
    scores = generator.choice(np.arange(-40, 4000, 0.25), len(IDS), replace=False)
    threshold = np.sort(scores)[3]
    for symbol, name in [("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"), ("==", "eq")]:
        rule = make_outcomes(scores).resolve_rule(f"{symbol} {threshold}")
        assert rule.at_risk.tolist() == getattr(operator, name)(scores, threshold).tolist()


@pytest.mark.parametrize("scale", [1, 0.2, -1])
def test_missing_letter_is_classified_by_score_on_any_scale(scale):
    scores = np.array([30, 65, 30, 68, 75, 80, 90, 95]) * scale
    table = pd.DataFrame({"score": scores, "grade": [None, None, *"FDCBA", None]}, IDS)
    rule = Outcomes(table).resolve_rule()
    assert list_flagged(rule) == IDS[:4]
    assert len(rule.at_risk) == len(IDS)
    assert "judged by score for 3 students" in rule.description


def test_missing_score_is_classified_by_letter():
    table = pd.DataFrame({"score": [None, 30, 80, 90], "grade": list("FFBA")}, IDS[:4])
    assert list_flagged(Outcomes(table).resolve_rule("< 40")) == ["s0", "s1"]


def test_letters_are_derived_only_from_percentages():
    scores = pd.Series([2, 4, 6, 10, 11, 16, 18, 20], IDS)
    features = pd.DataFrame({"time": [1, 2, 3, 0, 0, 5, 7, 9]}, IDS)
    assert "".join(Outcomes(scores * 5 + 10).letters) == "FFFDDAAA"
    with pytest.raises(lw.InputError, match=r"Only percentages.*Give groups") as error:
        lw.separability(features, scores, ("A", "F"))
    assert "at_risk" not in str(error.value)
    table = lw.separability(features, scores, (">= 16", "< 10"))
    assert table["ratio"][0] == pytest.approx((7 - 2) ** 2 / (1 + 4))
    assert table.attrs["conditions"] == (
        "The groups are a score of 16 or more against a score under 10."
    )


def test_labels_are_ordered_without_a_rule():
    assert make_outcomes(DEGREE_CLASSES).ordered_labels == ["Fail", "3rd", "2:2", "2:1", "1st"]
    table = pd.DataFrame({"score": [9, 1, 5], "grade": ["Good", "Weak", "Fair"]}, IDS[:3])
    assert Outcomes(table).ordered_labels == ["Weak", "Fair", "Good"]
