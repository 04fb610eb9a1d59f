"""xAPI statements: BookRoll's extensions, Moodle, and the video and PDF annotator profiles."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import field

from lector_widgets.reading.platforms.json_events import (
    CACHE_SIZE,
    NOT_A_PERSON,
    Action,
    Actor,
    Event,
    Model,
    StreamFormat,
    format_operation,
    get_last_segment,
    split_page_fragment,
)
from lector_widgets.reading.platforms.json_records import RecordLayout
from lector_widgets.reading.schemas import canonicalize_operation

VOIDING = "a statement that voids another"

_VIDEO_EXTENSION = "https://w3id.org/xapi/video/extensions/"
_VIDEO_OPERATIONS = {
    **dict.fromkeys(("played", "play", "resumed"), "PLAY"),
    **{"paused": "PAUSE", "seeked": "SEEK", "initialized": "OPEN", "terminated": "CLOSE"},
}
_VIEW_VERBS = {
    *("viewed", "opened", "open", "read", "accessed", "access"),
    *("downloaded", "experienced", "launched"),
}
_ANNOTATION_VERBS = {"annotated", "highlighted"}
_VIDEO_TYPES = {"video", "audio", "media"}
_MATERIAL_TYPE = re.compile(
    "video|audio|media|document|file|pdf|e?-?book|chapter|(web-?)?page|article|link|resource|"
    "slide(-?deck)?|folder"
)
# Any other activity may be titled with a person's name or a student's text, as a profile or a post.
_CONTAINER_TYPE = re.compile(
    "course|module|lesson|unit|assessment|quiz|(school-)?assignment|survey|forum(-topic)?|"
    "simulation|meeting|lms|site"
)
_MOODLE_MODULE = re.compile(r"(.+/mod/(\w+)/view\.php\?id=[0-9]+)(?:&chapterid=([0-9]+))?")
_MOODLE_MATERIALS = {"resource", "page", "url", "folder", "book", "imscp"}
_NULL = msgspec.Raw(b"null")
_BOOKROLL_FIELDS = {
    **{"material": "contents_id", "name": "contents_name", "page": "page_no"},
    **{"description": "description", "device": "device_code", "quote": "marker_text"},
    **{"colour": "marker_color", "rectangle": "marker_position"},
}


class _Account(Model, frozen=True):
    name: str | int | None = None
    home_page: str | None = field(default=None, name="homePage")


class _Agent(Model, frozen=True):
    name: str | None = None
    account: _Account | None = None
    mbox: str | None = None
    mbox_sha1sum: str | None = None
    openid: str | None = None
    object_type: str | None = field(default=None, name="objectType")


class _Verb(Model, frozen=True):
    id: str


class _Definition(Model, frozen=True):
    type: str | None = None
    name: dict[str, str | None] | str | None = None
    extensions: dict[str, Any] | tuple[()] | None = None


class _Object(Model, frozen=True):
    id: str | None = None
    definition: _Definition | None = None
    object_type: str | None = field(default=None, name="objectType")


class _VideoPositions(Model, frozen=True):
    time: float | None = field(default=None, name=f"{_VIDEO_EXTENSION}time")
    time_from: float | None = field(default=None, name=f"{_VIDEO_EXTENSION}time-from")
    time_to: float | None = field(default=None, name=f"{_VIDEO_EXTENSION}time-to")


class _Result(Model, frozen=True):
    # PHP encodes an empty object as an array.
    extensions: _VideoPositions | tuple[()] | None = None


class _ContextActivities(Model, frozen=True):
    parent: list[_Object] | _Object | None = None
    grouping: list[_Object] | _Object | None = None


class _Context(Model, frozen=True):
    activities: msgspec.Raw = field(default=_NULL, name="contextActivities")
    extensions: msgspec.Raw = _NULL


class _Statement(Model, frozen=True):
    verb: _Verb
    object: msgspec.Raw  # a Raw is decoded once for each distinct value, or not at all
    actor: _Agent = _Agent()
    id: str | None = None
    timestamp: str | None = None
    stored: str | None = None
    result: _Result | None = None
    context: _Context | tuple[()] | None = None


class _Activity(NamedTuple):
    """An activity as a material. `kind` is its Moodle module, or the last segment of its type."""

    id: str | None
    name: str | None
    kind: str | None
    is_material: bool
    is_container: bool
    page: str | None = None
    chapter_id: str | None = None


_decode_statement = msgspec.json.Decoder(_Statement, strict=False).decode
_decode_object = msgspec.json.Decoder(_Object).decode
_decode_activities = msgspec.json.Decoder(_ContextActivities | tuple[()] | None).decode
_decode_extensions = msgspec.json.Decoder(dict[str, Any] | tuple[()] | None).decode


def parse_statement(text: bytes) -> Event:
    """Map the text of one statement. Without a `timestamp`, its time is `stored`, as in an LRS."""
    statement = _decode_statement(text)
    verb, object_text = statement.verb.id, bytes(statement.object)
    context = statement.context or _Context()
    activities_text = bytes(context.activities)
    action = _map_action(verb, object_text, activities_text) or _map_annotation(
        verb, object_text, activities_text, context.extensions
    )
    actor = _map_actor(statement.actor)
    if actor is None:
        actor, action = Actor(), action._replace(problem=action.problem or NOT_A_PERSON)
    position = end_position = None
    if statement.result and (video := statement.result.extensions):
        position = video.time if video.time_from is None else video.time_from
        end_position = video.time_to
    time = statement.timestamp or statement.stored
    return statement.id, time, actor, action, position, end_position


@lru_cache(CACHE_SIZE)
def _map_actor(agent: _Agent) -> Actor | None:
    """Return None for a group."""
    if agent.object_type == "Group":
        return None
    if agent.account and agent.account.name is not None:
        site = (agent.account.home_page or "").split("://")[-1].rstrip("/").lower()
        return Actor(str(agent.account.name), agent.name, site)
    address = (agent.mbox or "").removeprefix("mailto:")
    return Actor(address or agent.mbox_sha1sum or agent.openid, agent.name)


@lru_cache(2**13)
def _map_action(verb_id: str, object_text: bytes, activities_text: bytes) -> Action | None:
    """Return the action of a verb on an object, or None for an annotation."""
    target, verb = _decode_object(object_text), get_last_segment(verb_id).lower()
    if verb == "voided":
        return Action(problem=VOIDING, voided_id=target.id)
    parents = _describe_parents(activities_text)
    extensions = _index_extensions((target.definition or _Definition()).extensions)
    if "operation_name" in extensions:
        cells: dict[str, Any] = {
            name: _to_text(extensions.get(key)) for name, key in _BOOKROLL_FIELDS.items()
        }
        operation = _canonicalize_operation(_to_text(extensions["operation_name"]) or "")
        return Action(operation, course=_find_course(parents), is_bookroll=True, **cells)
    if verb in _ANNOTATION_VERBS:
        return None
    return _map_activity(verb_id, _describe_activity(target), parents)


def _map_activity(verb_id: str, activity: _Activity, parents: tuple[_Activity, ...]) -> Action:
    """Map a chapter to its book, and a question, post or annotation to the activity it is in."""
    verb, course = get_last_segment(verb_id).lower(), _find_course((activity, *parents))
    operation = format_operation(activity.kind, verb)
    if activity.kind in _VIDEO_TYPES or "/xapi/video/verbs/" in verb_id:
        operation = _VIDEO_OPERATIONS.get(verb, operation)
        return Action(operation, activity.id, activity.name, course=course)
    if activity.is_material and verb in _VIEW_VERBS:
        operation = "VIEW" if activity.page or activity.chapter_id else "OPEN"
    if activity.chapter_id:
        names = (book.name for book in parents if book.id == activity.id and not book.chapter_id)
        activity = activity._replace(name=next(names, None))
    for item in (activity, *parents):
        if item.is_material or item.is_container:
            return Action(operation, item.id, item.name, item.page, item.chapter_id, course=course)
    return Action(operation, format_operation(activity.kind), course=course)


def _map_annotation(
    verb_id: str, object_text: bytes, activities_text: bytes, context_extensions: msgspec.Raw
) -> Action:
    """Map an annotation. It is a highlight if it has the profile's `highlightedString`."""
    target = _decode_object(object_text)
    action = _map_activity(verb_id, _describe_activity(target), _describe_parents(activities_text))
    extensions = _index_extensions(_decode_extensions(context_extensions))
    extensions |= _index_extensions((target.definition or _Definition()).extensions)
    if quote := _to_text(extensions.get("highlightedString")):
        colour = _to_text(extensions.get("color"))
        return action._replace(operation="ADD_MARKER", quote=quote, colour=colour)
    return action


@lru_cache(CACHE_SIZE)
def _canonicalize_operation(spelling: str) -> str:
    return canonicalize_operation(spelling.strip())


def _find_course(activities: tuple[_Activity, ...]) -> str | None:
    return next((activity.id for activity in activities if activity.kind == "course"), None)


def _describe_activity(target: _Object) -> _Activity:
    if target.id is None or target.object_type not in (None, "Activity"):
        return _Activity(None, None, target.object_type or "agent", False, False)
    definition = target.definition or _Definition()
    name = definition.name
    if isinstance(name, dict):  # the first language in alphabetical order, whatever the key order
        name = next((name[language] for language in sorted(name) if name[language]), None)
    if module := _MOODLE_MODULE.fullmatch(target.id):
        url, kind, chapter_id = module.groups()
        return _Activity(url, name, kind, kind in _MOODLE_MATERIALS, True, chapter_id=chapter_id)
    iri, page = split_page_fragment(target.id)
    if not definition.type:
        return _Activity(iri, name, None, True, False, page)
    kind = get_last_segment(definition.type).lower()
    is_material = bool(_MATERIAL_TYPE.fullmatch(kind)) and not _is_moodle_script(iri)
    return _Activity(iri, name, kind, is_material, bool(_CONTAINER_TYPE.fullmatch(kind)), page)


def _is_moodle_script(iri: str) -> bool:
    """Return whether `iri` is a page of Moodle's interface, such as a profile or a report."""
    return bool(re.search(r"/(?:mod|user|course|grade|report|message|my)/[\w/]*\.php", iri))


@lru_cache(2**12)
def _describe_parents(activities_text: bytes) -> tuple[_Activity, ...]:
    """Return the context's activities, innermost first. Moodle lists `grouping` outermost first."""
    activities = _decode_activities(activities_text) or _ContextActivities()
    parent, grouping = (
        value if isinstance(value, list) else [value] if value else []
        for value in (activities.parent, activities.grouping)
    )
    return tuple(map(_describe_activity, parent + grouping[::-1]))


def _index_extensions(extensions: dict[str, Any] | tuple[()] | None) -> dict[str, Any]:
    """Key extensions by the last segment of their IRIs."""
    return {get_last_segment(key): value for key, value in dict(extensions or {}).items()}


def _to_text(value: object) -> str | None:
    return str(value) if isinstance(value, str | int | float) else None


XAPI = StreamFormat(
    "xAPI statements",
    RecordLayout(frozenset({"actor", "verb", "object"}), "statements"),
    parse_statement,
    (VOIDING,),
)
ADAPTERS = (XAPI.create_adapter(),)
