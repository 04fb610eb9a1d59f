"""Reader and renderer for PDF decks, based on PDFium."""

from lector_widgets.slides.pdf.document import count_pages, rasterize_page, read_pages, render_jpeg

__all__ = ["count_pages", "rasterize_page", "read_pages", "render_jpeg"]
