import numpy as np
import pytest

import lector_widgets as lw
from tests.highlights.signal_simulation import simulate_signal


def test_sentence_representation_outperforms_amount_when_signal_is_dense():
    inputs = simulate_signal(0, "dense", r2=0.7, sentence_count=20)
    comparison = lw.compare_representations(*inputs, folds=5, shuffles=99)
    table = comparison.table
    assert table["r2"]["sentence"] > 0.4 > table["r2"]["amount"]
    assert table["r2"]["sentence"] == pytest.approx(
        lw.highlight_signal(*inputs, "sentence", folds=5).r2
    )
    assert comparison.best == table["r2"].idxmax()
    assert comparison.p_value == 0.01
    assert (table["p_value"] >= table["p_alone"]).all()
    assert "it beats chance" in comparison._repr_html_()
    assert "chance_high" in str(lw.chart(comparison)._repr_mimebundle_())


@pytest.mark.parametrize("paper", [False, True])
def test_selection_correction_controls_false_positive_rate(paper):
    names = ["amount", "word", "sentence", "segments(3)", "segments(7)"]
    comparisons = [
        lw.compare_representations(
            *simulate_signal(seed, r2=0, student_count=40, sentence_count=15),
            names,
            paper=paper,
            folds=3,
            shuffles=99,
        )
        for seed in range(40)
    ]
    assert np.mean([comparison.p_value <= 0.05 for comparison in comparisons]) <= 0.1
    assert "No representation beats chance" in repr(
        max(comparisons, key=lambda comparison: comparison.p_value)
    )


def test_comparison_raises_when_representations_are_empty():
    with pytest.raises(lw.InputError, match="at least one"):
        lw.compare_representations(*simulate_signal(0), [])
