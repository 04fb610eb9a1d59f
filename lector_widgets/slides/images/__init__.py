"""Image decks: an image and an OCR transcript for each page, as BookRoll stores them."""
