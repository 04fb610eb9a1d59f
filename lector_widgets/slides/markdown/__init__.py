"""Reader for Markdown decks, in the dialects of Marp, reveal.js and Pandoc."""

from lector_widgets.slides.markdown.deck import is_deck, read_pages

__all__ = ["is_deck", "read_pages"]
