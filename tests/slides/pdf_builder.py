"""Small PDF decks for tests. A page is 800 × 600 points, measured from its bottom left."""

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

JAPANESE_FONT = "HeiseiKakuGo-W5"
pdfmetrics.registerFont(UnicodeCIDFont(JAPANESE_FONT))


def create_text(text, x=50, y=400, size=20, font="Helvetica", color="black", mode=0, tracking=0):
    def draw(canvas):
        canvas.setFont(font, size)
        canvas.setFillColor(color)
        canvas.drawString(x, y, text, mode=mode, charSpace=tracking)

    return draw


def create_lines(*rows, x=50, y=400, pitch=24, **text_options):
    return combine_drawings(
        *(create_text(row, x, y - pitch * i, **text_options) for i, row in enumerate(rows))
    )


def create_title(text):
    return create_text(text, y=530, size=36)


def create_box(x, y, width, height, color="white", alpha=1):
    def draw(canvas):
        canvas.setFillColor(color, alpha)
        canvas.rect(x, y, width, height, stroke=0, fill=1)

    return draw


def combine_drawings(*drawings):
    def draw(canvas):
        for drawing in drawings:
            canvas.saveState()
            drawing(canvas)
            canvas.restoreState()

    return draw


def write_pdf(path, *pages, **options):
    """Write a page for each list of drawings, which are functions of a canvas."""
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas = Canvas(str(path), pagesize=(800, 600), invariant=True, **options)
    for drawings in pages:
        combine_drawings(*drawings)(canvas)
        canvas.showPage()
    canvas.save()
    return path
