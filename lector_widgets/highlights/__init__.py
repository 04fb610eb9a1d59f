"""Reading and analysis of students' highlights, and their relation to quiz scores."""
