"""Readers for textbooks and notes, which have a page for each section or part of a section."""
