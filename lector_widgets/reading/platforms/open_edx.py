"""Open edX tracking logs: PDF page turns, video, courseware views and notes."""

import re
from typing import TypeVar
from urllib.parse import unquote

import msgspec
from msgspec import field

from lector_widgets.reading.platforms.json_events import (
    Action,
    Actor,
    Event,
    Model,
    StreamFormat,
    format_operation,
)
from lector_widgets.reading.platforms.json_records import RecordLayout

NO_USER = "no user is signed in"
SERVER_RECORD = "a server request or administrative event"
SECOND_RECORD = "a second record of one action"

_VIDEO_OPERATIONS = {
    **dict.fromkeys(("load_video", "edx.video.loaded"), "OPEN"),
    **dict.fromkeys(("play_video", "edx.video.played"), "PLAY"),
    **dict.fromkeys(("pause_video", "edx.video.paused"), "PAUSE"),
    **dict.fromkeys(("seek_video", "edx.video.position.changed"), "SEEK"),
    **dict.fromkeys(("stop_video", "edx.video.stopped"), "CLOSE"),
}
_VIDEO_EVENT = re.compile(r"\w+_(?:video|transcript)|video_\w+|edx\.video\..+")
_PAGE_LOADED = "textbook.pdf.page.loaded"
# The viewer also logs each of these as `_PAGE_LOADED`.
_PAGE_TURN = re.compile(r"textbook\.pdf\.(?:page\..+|thumbnail\.navigated|chapter\.navigated)")
# The server logs each of these too.
_BROWSER_PROBLEM_EVENT = re.compile("problem_(?:check|graded|reset|save|show)")
_ADMINISTRATIVE_EVENT = re.compile(
    r"edx\.(?:bi|certificate|cohort|grades|instructor|user|course\.(?:enrollment|index|grade))\..+"
    r"|edx\.ace\..+|edx\.bulk_email\..+"
)
_NOTE_OPERATIONS = {
    "edx.course.student_notes.added": "ADD_MARKER",
    "edx.course.student_notes.deleted": "DEL_MARKER",
}
# A subsection in the legacy courseware, or a unit in the learning front end.
_COURSEWARE_PATH = re.compile(
    r"/courses/.+/courseware/[^/]+/([^/]+)(?:/[0-9]*)?/?|/xblock/block-v1:[^/]+\+block@([^/]+)/?"
)


class _Module(Model, frozen=True):
    usage_key: str | None = None
    display_name: str | None = None


class _Context(Model, frozen=True):
    course_id: str | None = None
    username: str | None = None
    module: _Module | None = None


class _Record(Model, frozen=True):
    event_type: str
    event_source: str | None = None
    username: str | int | None = None
    time: str | None = None
    context: _Context | None = None
    event: msgspec.Raw = msgspec.Raw(b"{}")  # an object, or a string that holds one


class _Video(Model, frozen=True):
    id: str | None = None
    browser_time: float | None = field(default=None, name="currentTime")
    current_time: float | None = None
    old_time: float | None = None
    new_time: float | None = None


class _Textbook(Model, frozen=True):
    name: str | None = None
    chapter: str | None = None
    new: int | None = None
    page: int | None = None


class _Note(Model, frozen=True):
    note_id: str | int | None = None
    component_usage_id: str | None = None
    highlighted_content: str | None = None


_Payload = TypeVar("_Payload", _Video, _Textbook, _Note)
_decode_record = msgspec.json.Decoder(_Record).decode


def parse_record(text: bytes) -> Event:
    """Map one line of a tracking log."""
    record = _decode_record(text)
    context = record.context or _Context()
    username = str(record.username or context.username or "")
    position = end_position = None
    if not username.strip():
        action = Action(problem=NO_USER)
    elif _VIDEO_EVENT.fullmatch(record.event_type):
        video = _decode_payload(record, _Video)
        operation = _VIDEO_OPERATIONS.get(record.event_type) or _format_event(record.event_type)
        action = Action(operation, video.id and _get_block_id(video.id))
        times = (video.old_time, video.browser_time, video.current_time)
        position, end_position = next((t for t in times if t is not None), None), video.new_time
    elif record.event_type == "book" or record.event_type.startswith("textbook.pdf."):
        action = _map_textbook_event(record)
    else:
        action = _map_course_event(record, context)
    action = action._replace(course=context.course_id)
    return None, record.time, Actor(username), action, position, end_position


def _decode_payload(record: _Record, model: type[_Payload]) -> _Payload:
    text: bytes | str = bytes(record.event)
    if text[:1] == b'"':
        text = msgspec.json.decode(text, type=str)
    return msgspec.json.decode(text, type=model, strict=False)


def _map_textbook_event(record: _Record) -> Action:
    payload = _decode_payload(record, _Textbook)
    event_name = payload.name or record.event_type
    # The prefix has a digest that changes when the file is uploaded again.
    material = re.sub(r"^.*(?=/asset-v1:|/c4x/)", "", payload.chapter or "") or None
    name = material and unquote(re.split("[/@]", material)[-1])
    if event_name in (_PAGE_LOADED, "book"):
        page = None if payload.new is None else str(payload.new)
        return Action("VIEW" if page else "OPEN", material, name, page)
    if _PAGE_TURN.fullmatch(event_name):
        return Action(problem=SECOND_RECORD)
    page = None if payload.page is None else str(payload.page)
    return Action(_format_event(event_name), material, name, page)


def _map_course_event(record: _Record, context: _Context) -> Action:
    event_type, module = record.event_type, context.module or _Module()
    # The server logs every request, with its path as the type.
    if event_type.startswith("/"):
        if courseware := _COURSEWARE_PATH.fullmatch(event_type):
            return Action("OPEN", courseware[1] or courseware[2])
        return Action(problem=SERVER_RECORD)
    if record.event_source == "task" or _ADMINISTRATIVE_EVENT.fullmatch(event_type):
        return Action(problem=SERVER_RECORD)
    if record.event_source == "browser" and _BROWSER_PROBLEM_EVENT.fullmatch(event_type):
        return Action(problem=SECOND_RECORD)
    if operation := _NOTE_OPERATIONS.get(event_type):
        note = _decode_payload(record, _Note)
        return Action(
            operation,
            note.component_usage_id and _get_block_id(note.component_usage_id),
            quote=note.highlighted_content,
            annotation_id=None if note.note_id is None else str(note.note_id),
        )
    if module.usage_key:
        block_id = _get_block_id(module.usage_key)
        return Action(_format_event(event_type), block_id, module.display_name)
    if not context.course_id:
        return Action(problem=SERVER_RECORD)
    return Action(_format_event(event_type), context.course_id)


def _get_block_id(usage_key: str) -> str:
    """Return a block's id, which browsers, apps and the server each log with another prefix."""
    return re.sub(r"^i4x-.+?-video-|^.*[/@]", "", usage_key)


def _format_event(event_type: str) -> str:
    return format_operation(event_type.removeprefix("edx."))


OPEN_EDX = StreamFormat(
    "Open edX tracking log",
    RecordLayout(frozenset({"event_type", "event_source", "time"})),
    parse_record,
    (NO_USER, SERVER_RECORD, SECOND_RECORD),
)
ADAPTERS = (OPEN_EDX.create_adapter(),)
