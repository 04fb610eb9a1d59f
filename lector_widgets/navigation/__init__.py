"""Analysis of students' jumps between pages, and page recommendation."""
