"""Builders of xAPI statements, Caliper events and Open edX records."""

import json
import warnings

import lector_widgets as lw

SITE = "https://lms.example.edu"
VIDEO = "https://w3id.org/xapi/video"
COURSE_KEY = "course-v1:U+Stats+2024"


def format_time(second):
    return f"2024-04-08T10:{second // 60:02}:{second % 60:02}.000Z"


def create_activity(iri, kind=None, name=None, **definition):
    if kind:
        definition["type"] = f"http://id.tincanapi.com/activitytype/{kind}"
    if name:
        definition["name"] = {"en": name}
    return {"id": iri, "definition": definition}


def create_statement(second, verb="viewed", target=None, student="s1", parents=(), **fields):
    return {
        "actor": {"account": {"homePage": SITE, "name": student}},
        "verb": {"id": verb if ":" in verb else f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": target or create_activity(f"{SITE}/notes.pdf", "file", "Notes"),
        "context": {"contextActivities": {"parent": list(parents)}},
        "timestamp": format_time(second),
    } | fields


def create_bookroll_statement(student, time, **extensions):
    cells = {
        f"https://bookroll.example/extensions/{key}": value for key, value in extensions.items()
    }
    target = create_activity("https://bookroll.example/book", extensions=cells)
    return create_statement(0, "read", target, student, timestamp=time)


def create_caliper_event(second, kind, action, entity, student="s1", **fields):
    return {
        "id": f"urn:uuid:{student}-{second}",
        "type": kind,
        "actor": {"id": f"{SITE}/users/{student}", "type": "Person"},
        "action": action,
        "object": entity,
        "eventTime": format_time(second),
    } | fields


def create_edx_record(second, event_type, event=None, username="s1", **fields):
    return {
        "username": username,
        "event_type": event_type,
        "event_source": "browser",
        "ip": "192.0.2.1",
        "time": format_time(second),
        "context": {"course_id": COURSE_KEY},
        "event": event or "",
    } | fields


def write_lines(path, records):
    lines = (item if isinstance(item, str) else json.dumps(item) for item in records)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def read_without_warnings(source, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lw.InputWarning)
        return lw.read_logs(source, **options)


def list_events(logs, *columns):
    events = logs.events[list(columns)].astype(object)
    return [tuple(row) for row in events.where(events.notna(), None).to_numpy()]
