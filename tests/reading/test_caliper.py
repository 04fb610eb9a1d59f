"""The mapping of Caliper events."""

import lector_widgets as lw
from tests.reading.json_fixtures import SITE, create_caliper_event, list_events, write_lines

BOOK = {"id": f"{SITE}/book.epub", "type": "Document", "name": "Book"}


def read_envelope(directory, events):
    envelope = {"sensor": SITE, "dataVersion": "v1p1", "data": events, "sendTime": "2024"}
    return lw.read_logs(write_lines(directory / "events.json", [envelope]))


def create_page(number):
    return {"id": f"{SITE}/book.epub/pages/{number}", "type": "Page", "isPartOf": BOOK}


def test_pages_are_read_from_whole_entities_and_from_their_iris(tmp_path):
    entities = [create_page(1), create_page(2)["id"], create_page(1)["id"]]
    events = [
        create_caliper_event(10 * index, "NavigationEvent", "NavigatedTo", entity)
        for index, entity in enumerate(entities)
    ]
    frame = {"id": "urn:frame", "type": "Frame", "index": 5}
    events.append(create_caliper_event(30, "ViewEvent", "Viewed", BOOK, target=frame))
    web_page = {"id": f"{SITE}/pages/88", "type": "WebPage"}
    events.append(create_caliper_event(45, "ViewEvent", "Viewed", web_page))
    logs = read_envelope(tmp_path, [*events, create_page(2)])
    assert list_events(logs, "operation", "material", "page") == [
        *(("VIEW", BOOK["id"], page) for page in (1, 2, 1, 5)),
        ("OPEN", web_page["id"], None),
    ]
    assert logs.reading_time()["seconds"].sum() == 45


def test_staff_and_software_are_left_out_even_if_an_event_has_no_roles(tmp_path):
    def create_view(second, student, *roles, **fields):
        membership = {"id": "urn:m", "roles": roles} if roles else "urn:m"
        return create_caliper_event(
            second, "ViewEvent", "Viewed", BOOK, student, membership=membership, **fields
        )

    events = [create_view(0, "t1", "Instructor"), create_view(1, "t1"), create_view(2, "s1")]
    events.append(create_view(3, "s2", "Learner", "Instructor#TeachingAssistant"))
    events.append(create_view(4, "app", actor={"id": SITE, "type": "SoftwareApplication"}))
    events.append(create_view(5, "s1", actor=f"{SITE}/users/s1"))
    logs = read_envelope(tmp_path, events)
    assert list_events(logs, "student") == [("s1",), ("s1",), ("s2",)]
    assert "only staff roles: 2 rows" in str(logs.quality)


def test_media_events_become_time_on_pages(tmp_path):
    video = {"id": "urn:v1", "type": "VideoObject"}
    steps = [(0, "Started", "PT0S"), (20, "Paused", "PT20S"), (30, "JumpedTo", "PT01M10S")]
    steps += [(40, "Resumed", "PT1M10S"), (70, "Ended", "PT1M40S")]
    events = [
        create_caliper_event(second, "MediaEvent", action, video, target={"currentTime": position})
        for second, action, position in steps
    ]
    logs = read_envelope(tmp_path, events)
    assert list_events(logs, "operation") == [
        ("PLAY",),
        ("PAUSE",),
        ("SEEK",),
        ("PLAY",),
        ("CLOSE",),
    ]
    seconds = logs.with_timed_pages({"urn:v1": [0, 60]}).reading_time()["seconds"]
    assert seconds.tolist() == [20, 30]


def test_message_is_an_event_of_its_forum(tmp_path):
    forum = {"id": "urn:forum", "type": "Forum", "name": "Questions"}
    thread = {"id": "urn:thread", "type": "Thread", "name": "I am ill", "isPartOf": forum}
    message = {"id": "urn:message", "type": "Message", "isPartOf": thread}
    logs = read_envelope(tmp_path, [create_caliper_event(0, "MessageEvent", "Posted", message)])
    assert list_events(logs, "operation", "material") == [("Message posted", "urn:forum")]
    assert list(logs.materials["name"]) == ["Questions"]


def test_samples_open_unedited(real_data):
    paths = sorted((real_data / "lms/caliper").iterdir())
    logs = [lw.read_logs(path) for path in paths]
    assert [list(log.events["operation"]) for log in logs] == [
        *(["OPEN", "ADD_BOOKMARK", "OPEN"], ["ADD_MARKER"], ["PAUSE"]),
        *[["OPEN"]] * 3,
    ]
    assert {student for log in logs for student in log.students} == {"554433"}
