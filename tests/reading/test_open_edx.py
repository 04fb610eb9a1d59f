"""The mapping of Open edX tracking logs."""

import json

import pytest

import lector_widgets as lw
from tests.reading.json_fixtures import COURSE_KEY, create_edx_record, list_events, write_lines

PDF = "/asset-v1:U+Stats+2024+type@asset+block/Unit_1.pdf"


def test_page_turns_count_once_and_server_requests_end_no_page(tmp_path):
    def create_book_event(second, name, event_type="book", **payload):
        payload |= {"name": f"textbook.pdf.{name}", "chapter": f"/assets/courseware/v1/ab12{PDF}"}
        return create_edx_record(second, event_type, json.dumps(payload))

    records = [
        create_book_event(0, "page.loaded", old=1, new=1),
        create_edx_record(5, "/jsi18n/", event_source="server"),
        create_book_event(20, "page.navigatednext", new=2),
        create_book_event(20, "page.scrolled", "textbook.pdf.page.scrolled", page=2),
        create_book_event(20, "page.loaded", old=1, new=2),
        create_book_event(30, "display.scaled", "textbook.pdf.display.scaled", page=2),
        create_edx_record(40, "page_close", username=""),
        create_edx_record(50, "page_close"),
    ]
    logs = lw.read_logs(write_lines(tmp_path / "tracking.log", records))
    assert list_events(logs, "operation", "material", "page") == [
        *[("VIEW", PDF, 1), ("VIEW", PDF, 2), ("Textbook pdf display scaled", PDF, 2)],
        ("Page close", COURSE_KEY, None),
    ]
    assert logs.reading_time()["seconds"].tolist() == [20, 30]
    assert not logs.quality.concerns


def test_video_payload_is_a_string_or_an_object(tmp_path):
    records = [
        create_edx_record(0, "play_video", '{"id": "i4x-U-Stats-video-v1", "currentTime": 0}'),
        create_edx_record(10, "seek_video", {"id": "v1", "old_time": 10, "new_time": 70}),
        create_edx_record(40, "pause_video", {"id": "v1", "current_time": 100}),
        create_edx_record(50, "play_video", '{"id": "v1", "curr'),
    ]
    with pytest.warns(lw.InputWarning, match="invalid JSON: 1 row .*line 4"):
        logs = lw.read_logs(write_lines(tmp_path / "tracking.log", records))
    seconds = logs.with_timed_pages({"v1": [0, 60]}).reading_time()["seconds"]
    assert seconds.tolist() == [10, 30]


def test_problem_check_counts_once_and_enrollment_is_no_activity(tmp_path):
    module = {"usage_key": "block-v1:U+Stats+2024+type@problem+block@p1", "display_name": "Quiz"}
    context = {"course_id": COURSE_KEY, "module": module}
    records = [
        create_edx_record(0, "edx.course.enrollment.activated", event_source="server"),
        create_edx_record(1, f"/courses/{COURSE_KEY}/courseware/w1/s1/", event_source="server"),
        create_edx_record(2, "problem_check", '"input=Germany"'),
        create_edx_record(2, "problem_check", {"a": 1}, event_source="server", context=context),
        create_edx_record(3, "problem_graded", "[]"),
    ]
    logs = lw.read_logs(write_lines(tmp_path / "tracking.log", records))
    assert list_events(logs, "operation", "material") == [("OPEN", "s1"), ("Problem check", "p1")]


def test_course_selects_events(tmp_path):
    other = create_edx_record(1, "page_close", username="s2", context={"course_id": "other"})
    path = write_lines(tmp_path / "tracking.log", [create_edx_record(0, "page_close"), other])
    assert "set course to keep one" in str(lw.read_logs(path).quality)
    assert list(lw.read_logs(path, course="other").students) == ["s2"]
    with pytest.raises(lw.SettingError, match="no course 'typo'") as error:
        lw.read_logs(path, course="typo")
    assert error.value.choices == [COURSE_KEY, "other"]


def test_samples_open_unedited(real_data):
    logs = lw.read_logs(real_data / "lms/openedx/video_timeline.log")
    counts = logs.events["operation"].value_counts().to_dict()
    assert counts == {"PLAY": 9, "PAUSE": 5, "SEEK": 2, "CLOSE": 2}
    logs = lw.read_logs(real_data / "lms/openedx/student_engagement_acceptance_tracking.log")
    counts = logs.events["operation"].value_counts()
    assert (counts["Problem check"], counts["PLAY"], counts["Forum thread created"]) == (8, 12, 8)
