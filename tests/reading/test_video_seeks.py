"""Playback around a seek whose origin is not logged."""

import lector_widgets as lw
from tests.reading.json_fixtures import create_caliper_event, write_lines


def test_seek_without_origin_credits_no_skipped_time(tmp_path):
    video = {"id": "urn:v1", "type": "VideoObject"}
    steps = [(0, "Started", "PT0S"), (20, "JumpedTo", "PT70S"), (50, "Paused", "PT100S")]
    events = [
        create_caliper_event(second, "MediaEvent", action, video, target={"currentTime": position})
        for second, action, position in steps
    ]
    logs = lw.read_logs(write_lines(tmp_path / "events.jsonl", events))
    seconds = logs.with_timed_pages({"urn:v1": [0, 60]}).reading_time().set_index("page")["seconds"]
    assert seconds[seconds > 0].to_dict() == {2: 30}
