"""Transformer encoding: a vector and an attention weight for each word of a slide."""
