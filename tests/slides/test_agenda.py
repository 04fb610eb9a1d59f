import pandas as pd
import pytest

from lector_widgets.slides import read_slides
from lector_widgets.slides.boilerplate import mask_recurring_bodies
from tests.slides.pdf_builder import create_lines, create_text, create_title, write_pdf

AGENDA = ["Cell membranes", "Active transport", "Cell division"]
SUBJECTS = ["Osmosis", "Mitosis", "Ribosomes", "Enzymes", "Proteins"]
FOOTER = "Biology 101, Example College"


@pytest.mark.parametrize("footer", [[], [FOOTER]])
@pytest.mark.parametrize(("line_count", "has_note"), [(1, False), (2, False), (3, True)])
def test_agenda_is_kept_and_footer_is_dropped(footer, line_count, has_note):
    rows = []
    for subject in SUBJECTS:
        note = [f"Next comes {subject}"] * has_note
        rows += [(f"Before {subject}", AGENDA[:line_count] + note), (subject, [f"On {subject}"])]
    table = pd.DataFrame(
        [("a", n, heading, "\n".join(body + footer)) for n, (heading, body) in enumerate(rows, 1)],
        columns=["material", "page", "title", "body"],
    )
    assert read_slides(table).table.body.tolist() == ["\n".join(body) for _, body in rows]


def test_agenda_item_in_the_bottom_margin_is_kept(tmp_path):
    footer, pages = create_text(FOOTER, y=10, size=10), []
    for subject in SUBJECTS:
        agenda = create_lines(*(f"• {item}" for item in AGENDA), y=110, pitch=30)
        pages += [[create_title(f"Before {subject}"), agenda, footer]]
        pages += [[create_title(subject), create_text(f"On {subject}"), footer]]
    bodies = read_slides(write_pdf(tmp_path / "a.pdf", *pages)).table.body
    assert bodies[::2].tolist() == ["\n".join(AGENDA)] * 5
    assert bodies[1::2].tolist() == [f"On {subject}" for subject in SUBJECTS]


def test_recurring_body_is_counted_once():
    bodies = ["a\nb", "a\nb", "x", "a\nb", "x", "a\nb", "x", "c\nd", "c\nd"]
    counted = mask_recurring_bodies(bodies, [False] + [True] * 8)
    assert [index for index, is_counted in enumerate(counted) if not is_counted] == [0, 3, 5]
