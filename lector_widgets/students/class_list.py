"""Class membership, from the roster or the gradebook, and its join to the logs and grades."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from lector_widgets.formatting import format_count
from lector_widgets.reading import Logs
from lector_widgets.reading.logs import count_daily_events, list_all_students
from lector_widgets.reading.roster import Roster, read_roster
from lector_widgets.students.course_end import CourseEnd, Until, cut_at_course_end
from lector_widgets.students.joins import Identities, get_account_names, join_students
from lector_widgets.students.matching import (
    describe_inactive,
    require_shared_ids,
    select_graded_students,
)
from lector_widgets.students.outcomes import Grades, Outcomes
from lector_widgets.validation import make_id_mismatch_error, validate_type


@dataclass(frozen=True, eq=False)
class ClassList:
    """The students of a class, with ids written as in the log.

    Attributes:
        logs: The logs, with the students who never appear in them added.
        students: The members of the class, sorted.
        unlisted: The accounts in the log that are not members.
        inactive: The members who have no events.
        outcomes: The grades, if any were given.
        notes: Messages with the counts of these groups. They contain no ids.
    """

    logs: Logs
    students: pd.Index
    unlisted: pd.Index
    inactive: pd.Index
    outcomes: Outcomes | None
    notes: list[str]


def build_class_list(
    logs: Logs, outcomes: Outcomes | None = None, roster: "Roster | None" = None
) -> ClassList:
    """Return the class: `roster`, or else the students in `outcomes`, or else those in `logs`.

    If `logs.select(students=...)` excluded a member, the class is limited to that selection.
    """
    selected = set(validate_type(logs, Logs, "logs", "read_logs").students)
    logged = set(list_all_students(logs))
    members, source, notes = selected, "gradebook", []
    names = dict(get_account_names(logs))
    if roster is not None:
        table, source = read_roster(roster), "roster"
        identities = Identities.from_table(table)
        join = join_students(table.index, identities, logged, names, source)
        members = set(join.rename(table.index))
        notes += [*table.attrs.get("notes", ()), *join.notes]
        if names:  # so that the gradebook also joins the members who have no events
            names = join.rename_keys(identities.names) | names
        require_shared_ids(sorted(members), sorted(selected), "roster")
    if outcomes is not None:
        outcomes = outcomes.match_ids(sorted(logged | members), names)
        notes += outcomes.notes
        if roster is None:
            members = {*outcomes.graded, *outcomes.ungraded}
            require_shared_ids(outcomes.graded, sorted(selected), "grades")
        elif dropped_count := len(set(outcomes.graded) - members):
            notes.append(
                f"Left out: {format_count(dropped_count, 'graded student')} not on the roster."
            )
    if not members.isdisjoint(logged - selected):
        notes.append(f"Left out: {format_count(len(members - selected), 'student')} not selected.")
        members = members & selected
    absent, unlisted = sorted(members - logged), sorted(selected - members)
    # Many absent members and many unlisted accounts indicate two id schemes for the same people.
    if 2 * len(absent) > len(members) and 2 * len(unlisted) >= len(absent):
        cause = f"Only {len(members) - len(absent):,} of {len(members):,} student ids match"
        setting = "grades" if roster is None else "roster"
        raise make_id_mismatch_error(setting, absent, "reading data", unlisted, cause=cause)
    if inactive := members.difference(count_daily_events(logs)["student"].unique()):
        notes.append(describe_inactive(len(inactive)))
    if unlisted:
        accounts = format_count(len(unlisted), "account")
        notes.append(f"Not counted in the class: {accounts} in the log but not in the {source}.")
    indexes = [
        pd.Index(sorted(ids), dtype=str, name="student") for ids in (members, unlisted, inactive)
    ]
    return ClassList(logs.with_students(absent), *indexes, outcomes, notes)  # type: ignore[arg-type, call-arg]


class GradedClass(NamedTuple):
    """A class with its grades, and its logs up to the end of the course."""

    class_list: ClassList
    outcomes: Outcomes
    course_end: CourseEnd

    def select_graded(self, graded: pd.Index) -> tuple[pd.Index, list[str]]:
        """Return the members who are in `graded`, and notes on the excluded students."""
        members = self.class_list.students
        students, notes = select_graded_students(members, graded.intersection(members))
        return students, self.class_list.notes + notes


def join_grades(logs: Logs, grades: Grades, roster: "Roster | None", until: Until) -> GradedClass:
    """Cut `logs` at the end of the course, and match the grades and `roster` to their students."""
    outcomes = Outcomes(grades)
    course_end = cut_at_course_end(logs, until)
    class_list = build_class_list(course_end.logs, outcomes, roster)
    assert class_list.outcomes is not None
    return GradedClass(class_list, class_list.outcomes, course_end)
