"""Caliper 1.1 events: views and page navigation, media events and annotations."""

import re
from datetime import timedelta
from functools import lru_cache

import msgspec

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

ENTITY_DESCRIPTION = "a description of an entity"

_VIEW_ACTIONS = {"Viewed", "NavigatedTo", "Downloaded", "Retrieved"}
_MEDIA_OPERATIONS = {
    **dict.fromkeys(("Started", "Resumed", "Restarted"), "PLAY"),
    **dict.fromkeys(("JumpedTo", "ForwardedTo", "Rewound"), "SEEK"),
    **{"Paused": "PAUSE", "Ended": "CLOSE"},
}
_ANNOTATION_OPERATIONS = {"Highlighted": "ADD_MARKER", "Bookmarked": "ADD_BOOKMARK"}
_MATERIAL_TYPES = {
    *("DigitalResource", "Document", "Chapter", "Page", "Frame", "WebPage", "Link", "Entity"),
    *("MediaObject", "AudioObject", "ImageObject", "VideoObject"),
}
# Any other entity may be titled with a person's name or a student's text, as a Person or a Thread.
_CONTAINER_TYPES = {
    *("Assessment", "AssignableDigitalResource", "DigitalResourceCollection", "Forum"),
    *("CourseOffering", "CourseSection", "SoftwareApplication"),
}
_PAGE_NUMBER = re.compile(r"\bpages?[/=]([0-9]+)/?$")
_LEARNER_ROLE = re.compile("Learner|Student")
_STAFF_ROLE = re.compile(
    "Instructor|TeachingAssistant|Administrator|ContentDeveloper|Manager|Mentor|Officer"
)


class _Selection(Model, frozen=True):
    start: int | None = None
    end: int | None = None


class _Entity(Model, frozen=True, rename="camel"):
    id: str | None = None
    type: str | None = None
    name: str | None = None
    is_part_of: "_Entity | str | None" = None
    index: int | None = None
    roles: tuple[str, ...] | None = None
    current_time: timedelta | None = None
    selection: _Selection | None = None
    selection_text: str | None = None


class _Event(Model, frozen=True, rename="camel"):
    type: str
    id: str | None = None
    action: str | None = None
    event_time: str | None = None
    actor: _Entity | str | None = None
    object: _Entity | str | None = None
    target: _Entity | str | None = None
    generated: _Entity | str | None = None
    group: _Entity | str | None = None
    ed_app: _Entity | str | None = None
    membership: _Entity | str | None = None


_decode_event = msgspec.json.Decoder(_Event, strict=False).decode
_decode_entity = msgspec.json.Decoder(_Entity, strict=False).decode


def parse_event(text: bytes) -> Event:
    """Map the text of one event, or of an entity that an envelope describes."""
    event = _decode_event(text)
    if not event.type.endswith("Event"):
        view = _map_view(_decode_entity(text), _Entity())
        return None, None, Actor(), view._replace(problem=ENTITY_DESCRIPTION), None, None
    person, target = _expand_entity(event.actor), _expand_entity(event.target)
    actor = _map_actor(person, _expand_entity(event.membership).roles)
    action = _map_action(event, target)._replace(course=_expand_entity(event.group).id)
    if person.type not in (None, "Person"):
        actor, action = Actor(), action._replace(problem=NOT_A_PERSON)
    seconds = None if target.current_time is None else target.current_time.total_seconds()
    position, end_position = (None, seconds) if action.operation == "SEEK" else (seconds, None)
    return event.id, event.event_time, actor, action, position, end_position


def _expand_entity(entity: _Entity | str | None) -> _Entity:
    return entity if isinstance(entity, _Entity) else _Entity(entity)


@lru_cache(CACHE_SIZE)
def _map_actor(person: _Entity, roles: tuple[str, ...] | None) -> Actor:
    """Identify a person by the last segment of their IRI, which is what a gradebook has."""
    if not person.id:
        return Actor()
    student, role_text = get_last_segment(person.id), " ".join(roles or ())
    site = person.id.split("://")[-1].rpartition(student)[0].rstrip("/:#") if student else None
    is_staff = False if _STAFF_ROLE.search(role_text) else None
    return Actor(student, person.name, site, bool(_LEARNER_ROLE.search(role_text)) or is_staff)


def _map_action(event: _Event, target: _Entity) -> Action:
    verb, entity = get_last_segment(event.action or ""), _expand_entity(event.object)
    is_material = entity.type is None or entity.type in _MATERIAL_TYPES
    if is_material and verb in _VIEW_ACTIONS:
        return _map_view(entity, target)
    operation = format_operation(event.type.removesuffix("Event"), verb) if verb else None
    if event.type == "MediaEvent":
        return Action(_MEDIA_OPERATIONS.get(verb, operation), entity.id, entity.name)
    if is_material and event.type == "AnnotationEvent":
        annotation = _expand_entity(event.generated)
        selection = annotation.selection or _Selection()
        return _map_view(entity, target)._replace(
            operation=_ANNOTATION_OPERATIONS.get(verb, operation),
            quote=annotation.selection_text,
            start=None if selection.start is None else str(selection.start),
            end=None if selection.end is None else str(selection.end),
        )
    if verb in _VIEW_ACTIONS:
        operation = format_operation(entity.type, "viewed")
    container = _find_container(entity, event)
    return Action(operation, container.id or format_operation(entity.type), container.name)


def _map_view(entity: _Entity, target: _Entity) -> Action:
    """Map a view of `entity`. A numbered Page or Frame is a page of the document it is part of."""
    if entity.type is not None and entity.type not in _MATERIAL_TYPES:
        return Action()
    document, page = entity, _get_page_number(target)
    if entity.is_part_of and (own_page := _get_page_number(entity)):
        document, page = _expand_entity(entity.is_part_of), own_page
        while document.type == "Chapter" and document.is_part_of:
            document = _expand_entity(document.is_part_of)
    material, fragment_page = split_page_fragment(document.id or "")
    page = page or fragment_page
    return Action(
        "VIEW" if page else "OPEN",
        material,
        document.name,
        page,
        entity=None if target.id else entity.id,
        is_described=entity.type is not None,
    )


def _get_page_number(entity: _Entity) -> str | None:
    """Return the number of a Page or Frame. That in a WebPage's IRI is a database key."""
    if entity.type not in ("Page", "Frame"):
        return split_page_fragment(entity.id or "")[1]
    if number := _PAGE_NUMBER.search(entity.id or ""):
        return number[1]
    return None if entity.index is None else str(entity.index)


def _find_container(entity: _Entity, event: _Event) -> _Entity:
    """Return the quiz, forum or document that `entity` is in, or else the course or application."""
    while entity.id:
        if entity.type in _CONTAINER_TYPES or entity.type in _MATERIAL_TYPES:
            return entity
        entity = _expand_entity(entity.is_part_of)
    return _expand_entity(event.group or event.ed_app)


CALIPER = StreamFormat(
    "Caliper events",
    RecordLayout(frozenset({"type", "actor", "action", "eventTime"}), "data"),
    parse_event,
    (ENTITY_DESCRIPTION,),
)
ADAPTERS = (CALIPER.create_adapter(),)
