"""Text processing: tokenization, candidate phrases and their mentions."""
