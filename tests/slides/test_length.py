import pytest

from lector_widgets.slides.length import reading_seconds
from tests.slide_fixtures import create_deck_slides


@pytest.mark.parametrize(
    ("title", "body", "words", "characters"),
    [
        ("Base case", "It doesn't recurse: a well-known 0.5 rule!", 9, 0),
        ("再帰関数", "データを使う。", 0, 10),
        ("スタック", "call stackを使う", 2, 7),
        ("", "", 0, 0),
    ],
)
def test_reading_seconds_counts_english_words_and_japanese_characters(
    title, body, words, characters
):
    table = reading_seconds(create_deck_slides((title, body), ("Other", "slide")))
    seconds = pytest.approx(words * 60 / 144.42 + characters * 60 / 500)
    assert table.iloc[0].to_dict() == {"material": "deck", "page": 1, "seconds": seconds}
