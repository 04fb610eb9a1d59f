import numpy as np
import pytest

from lector_widgets import InputError, SettingError
from lector_widgets.validation import make_id_mismatch_error, validate_page


@pytest.mark.parametrize(
    ("page", "label"), [(4, "4"), (np.int64(0), "0"), ("2", "'2'"), (True, "True")]
)
def test_validate_page_lists_page_ranges_when_page_is_unknown(page, label):
    with pytest.raises(InputError) as raised:
        validate_page("week1", page, [7, 1, 2, 3, 5, 8])
    assert str(raised.value) == f"'week1' has no page {label}. Its pages are 1 to 3, 5, 7 to 8."


def test_validate_page_raises_error_type_only_when_page_is_unknown():
    validate_page("week1", 2, range(1, 3), KeyError)
    with pytest.raises(KeyError):
        validate_page("week1", 3, range(1, 3), KeyError)


def test_id_mismatch_error_shows_examples_from_both_tables():
    error = make_id_mismatch_error("scores", "abcd", "highlights", ["x"], id_type="section")
    assert type(error) is InputError
    assert str(error).startswith(
        "No section id matches: the ids in the scores are 'a', 'b', 'c' and 1 more, and those in "
        "the highlights are 'x'. Use the same section ids in both."
    )


def test_id_mismatch_error_names_setting_when_source_is_one():
    error = make_id_mismatch_error("roster", ["a"], "reading data", ["x"], cause="Only 1 matches")
    assert isinstance(error, SettingError)
    assert error.setting == "roster"
    assert str(error).startswith("Only 1 matches: ")
