"""A course's directory of files, its settings, and the analyses of its data."""

from lector_widgets.course.course import Course, read_course
from lector_widgets.course.demo import demo_course

__all__ = ["Course", "demo_course", "read_course"]
