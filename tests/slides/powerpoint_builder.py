"""Small PowerPoint files for tests. A page is 1000 × 500 points, to keep fractions simple."""

import zipfile

from pptx import Presentation
from pptx.oxml import parse_xml
from pptx.util import Pt

from lector_widgets.slides import read_slides

NAMESPACES = (
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:a14="http://schemas.microsoft.com/office/drawing/2010/main"'
)
TITLE_AND_CONTENT, BLANK = 1, 6


def create_presentation():
    deck = Presentation()
    deck.slide_width, deck.slide_height = Pt(1000), Pt(500)
    return deck


def add_slide(deck, layout=BLANK):
    return deck.slides.add_slide(deck.slide_layouts[layout])


def add_text(parent, text, left=100, top=100, width=400, height=100, face="Courier New", size=20):
    """Add a box with no insets. By default a character is 12 points wide and a line 24 high."""
    box = parent.shapes.add_textbox(*map(Pt, (left, top, width, height)))
    frame = box.text_frame
    frame.text, frame.word_wrap = text, True
    frame.margin_left = frame.margin_top = frame.margin_right = frame.margin_bottom = 0
    for paragraph in frame.paragraphs:
        for run in paragraph.runs:
            run.font.name, run.font.size = face, Pt(size)
            run.font._element.append(parse_element('<a:ea NS typeface="Yu Gothic"/>'))
    return box


def parse_element(text):
    """Parse an element whose start tag has NS where the namespaces go."""
    return parse_xml(text.replace(" NS", f" {NAMESPACES}", 1))


def save_deck(deck, path):
    deck.save(path)
    return path


def read_deck(path):
    return read_slides(path).decks[path.stem]


def rewrite_parts(path, edit_parts):
    """Call `edit_parts` on a dict of the file's parts by name, and write them back."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    edit_parts(parts)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path
