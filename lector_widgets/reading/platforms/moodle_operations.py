"""Operation names for Moodle's events that do not depend on the interface language."""

import re

import polars as pl

CHAPTER_VIEWED = "Book chapter viewed"

_MATERIAL_MODULES = ("resource", "url", "page", "folder", "book", "imscp")
_MODULE_LABELS = {"assign": "assignment", "lti": "external tool", "h5pactivity": "h5p"}
_EVENT_CLASS = re.compile(r"\\?(?P<type>[a-z0-9]+)_?(?P<plugin>\w*)\\+event\\+(?P<event>\w+)")
# The event class that writes each `Description`, by a pattern of its text. The first match wins.
_DESCRIBED_EVENTS = {
    r"viewed the chapter with id .* for the book ": "mod_book chapter_viewed",
    r"viewed the (?:section number '\w+' of the )?course with id": "core course_viewed",
    r"viewed the section with id": "core section_viewed",
    r"viewed the list of users in the course": "core user_list_viewed",
    r"viewed the profile for the user": "core user_profile_viewed",
    r"viewed the user report for the course": "core course_user_report_viewed",
    r"updated the completion state for": "core course_module_completion_updated",
    r"(?:updated|created) the grade with id": "core user_graded",
    r"viewed the user report in the gradebook": "gradereport_user grade_report_viewed",
    r"viewed the overview report in the gradebook": "gradereport_overview grade_report_viewed",
    r"viewed the submission status page for": "mod_assign submission_status_viewed",
    r"viewed their submission for the assignment": "mod_assign submission_form_viewed",
    r"accepted the statement of the submission": "mod_assign statement_accepted",
    r"submitted the submission with id .* assignment": "mod_assign assessable_submitted",
    r"graded the submission .* assignment": "mod_assign submission_graded",
    r"viewed the feedback for the user .* assignment": "mod_assign feedback_viewed",
    r"viewed the discussion with id .* forum": "mod_forum discussion_viewed",
    r"created the discussion with id .* forum": "mod_forum discussion_created",
    r"created the post with id .* forum": "mod_forum post_created",
    r"started the attempt with id .* quiz ": "mod_quiz attempt_started",
    r"viewed the summary for the attempt .* quiz ": "mod_quiz attempt_summary_viewed",
    r"viewed (?:page '\d+' of )?the attempt with id .* quiz ": "mod_quiz attempt_viewed",
    r"submitted the attempt with id .* quiz ": "mod_quiz attempt_submitted",
    r"(?:reviewed quiz attempt|attempt with id \S+ reviewed).* quiz ": "mod_quiz attempt_reviewed",
}
_MODULE_VIEWED = r"viewed the '(\w+)' activity with"


def name_event_class(event_class: str) -> str:
    r"""Return the operation for a class name such as `\mod_quiz\event\attempt_viewed`."""
    if not (match := _EVENT_CLASS.fullmatch(event_class)):
        return event_class
    plugin = _MODULE_LABELS.get(match["plugin"], match["plugin"])
    event = match["event"]
    if match["type"] == "mod" and event == "course_module_viewed":
        if plugin in _MATERIAL_MODULES:
            return "OPEN"
        event = "viewed"
    return f"{plugin} {event}".replace("_", " ").strip().capitalize()


def name_described_events(descriptions: pl.Series) -> pl.Series:
    """Return the operation for each `Description`, or null if its event is not a common one."""
    modules = descriptions.str.extract(_MODULE_VIEWED)
    module_operations = {
        module: name_event_class(rf"\mod_{module}\event\course_module_viewed")
        for module in modules.drop_nulls().unique()
    }
    operations = [
        pl.when(pl.lit(descriptions).str.contains(pattern)).then(
            pl.lit(name_event_class(event.replace(" ", "\\event\\")))
        )
        for pattern, event in _DESCRIBED_EVENTS.items()
    ]
    return pl.select(pl.coalesce(modules.replace(module_operations), *operations)).to_series()
