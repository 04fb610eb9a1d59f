"""Features, grades and class membership by student, the common input of the models."""

from lector_widgets.students.class_list import ClassList, build_class_list
from lector_widgets.students.course_end import CourseEnd, Until, cut_at_course_end
from lector_widgets.students.matching import (
    compute_percentiles,
    index_by_student,
    select_graded_students,
    set_student_index,
    validate_features,
)
from lector_widgets.students.outcomes import Grades, Outcomes
from lector_widgets.students.rules import AtRiskCondition, Rule

__all__ = [
    "AtRiskCondition",
    "ClassList",
    "CourseEnd",
    "Grades",
    "Outcomes",
    "Rule",
    "Until",
    "build_class_list",
    "compute_percentiles",
    "cut_at_course_end",
    "index_by_student",
    "select_graded_students",
    "set_student_index",
    "validate_features",
]
