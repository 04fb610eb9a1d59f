from hypothesis import example, given
from hypothesis import strategies as st

from lector_widgets.slides.text_layout import Block, Font, Run, compute_layout


@given(st.text("ab 語。「\t\n"), st.floats(-20, 200), st.floats(-20, 50), st.booleans())
@example("", -14.4, 0, True)  # an empty cell that is narrower than its own margins
@example("a\n", -14.4, 0, True)
def test_layout_has_each_character_once_at_any_width(text, width, margin, wrap):
    layout = compute_layout([Block([Run(text, Font(10))], margin=margin)], width, wrap=wrap)
    assert len(layout.compute_boxes()) == len(text)
    assert "".join(span.text for span in layout.iter_spans()).replace(" ", "") == "".join(
        text.split()
    )
