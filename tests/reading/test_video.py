import gzip
import json
import random
from datetime import UTC, datetime, timedelta

import pytest

import lector_widgets as lw
from tests.topics.test_transcripts import write_transcript

EXTENSION = "https://w3id.org/xapi/video/extensions/"
VERBS = {
    "PLAY": "https://w3id.org/xapi/video/verbs/played",
    "PAUSE": "https://w3id.org/xapi/video/verbs/paused",
    "SEEK": "https://w3id.org/xapi/video/verbs/seeked",
    "CLOSE": "http://adlnet.gov/expapi/verbs/terminated",
    "INTERACT": "http://adlnet.gov/expapi/verbs/interacted",
}
START = datetime(2025, 4, 14, 9, tzinfo=UTC)
PAGE_STARTS = [2, 60, 120, 180]


def create_statement(seconds, operation, *positions, student="ann", video="talk"):
    """Return an xAPI statement `seconds` after `START`. A SEEK has two `positions`."""
    names = ("time-from", "time-to") if operation == "SEEK" else ("time",)
    return {
        "actor": {"account": {"name": student, "homePage": "https://example.edu"}},
        "verb": {"id": VERBS[operation]},
        "object": {"id": video},
        "result": {
            "extensions": dict(zip((EXTENSION + n for n in names), positions, strict=False))
        },
        "timestamp": (START + timedelta(seconds=seconds)).isoformat(),
    }


def write_statements(path, events):
    """Write `events`, each a statement or the arguments of `create_statement`."""
    statements = (e if isinstance(e, dict) else create_statement(*e) for e in events)
    path.write_text("\n".join(map(json.dumps, statements)))
    return path


@pytest.fixture
def read_video(tmp_path):
    def read(*events, page_starts=PAGE_STARTS):
        logs = lw.read_logs(write_statements(tmp_path / "events.jsonl", events))
        return logs.with_timed_pages(dict.fromkeys(logs.materials["material"], page_starts))

    return read


def get_page_seconds(logs):
    return logs.reading_time().groupby("page")["seconds"].sum().to_dict()


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param([(0, "PLAY", 0), (130, "PAUSE", 130)], {1: 60, 2: 60, 3: 10}, id="plays on"),
        pytest.param([(0, "PLAY", 0), (60, "CLOSE", 120)], {1: 30, 2: 30}, id="double speed"),
        pytest.param([(0, "PLAY", 30), (80, "PAUSE", 90)], {1: 40, 2: 40}, id="slow speed"),
        pytest.param([(0, "PLAY", 30), (100, "PAUSE", 90)], {1: 30, 2: 30}, id="stall"),
        pytest.param(
            [(0, "PLAY", 0), (60, "INTERACT", 60), (90, "PAUSE", 120)],
            {1: 60, 2: 30},
            id="speed change",
        ),
        pytest.param(
            [(0, "PLAY", 0), (10, "PAUSE", 10), (500, "PLAY", 10), (505, "PAUSE", 15)],
            {1: 15},
            id="pause",
        ),
        pytest.param(
            [(0, "PLAY", 0), (10, "SEEK", 10, 170), (30, "PAUSE", 190)],
            {1: 10, 3: 10, 4: 10},
            id="seek while playing",
        ),
        pytest.param(
            [(0, "PLAY", 0), (10, "PAUSE", 10), (20, "SEEK", 10, 70), (50, "PLAY", 100)],
            {1: 10},
            id="seek while paused",
        ),
        pytest.param([(0, "PLAY", 0), (9, "PAUSE", 9), (20, "PLAY", 9)], {1: 9}, id="last play"),
        pytest.param([(0, "PLAY", 0), (5, "PAUSE", 150)], {}, id="unlogged seek"),
        pytest.param([(0, "PLAY", 0), (86400, "PLAY", 150)], {}, id="resumed the next day"),
        pytest.param(
            [(0, "PLAY", 0), (20, "PLAY", 20), (30, "PAUSE", 30), (90, "PAUSE", 30)],
            {1: 30},
            id="repeated events",
        ),
        pytest.param(
            [(30, "PAUSE", 30), (10, "PLAY", 10), (10, "PAUSE", 10), (0, "PLAY", 0)],
            {1: 30},
            id="newest first",
        ),
        pytest.param(
            [(0, "PLAY", 0), (10, "PAUSE", 70), (10.1, "SEEK", 10, 70), (12, "PLAY", 70)],
            {1: 10},
            id="pause logs the destination",
        ),
        pytest.param(
            [(0, "PLAY", 0), (10, "SEEK", 10, 70), (10.5, "PLAY", 10), (20.5, "PAUSE", 80)],
            {1: 10, 2: 10},
            id="play logs the origin",
        ),
    ],
)
def test_reading_time_matches_manual_calculation(read_video, events, expected):
    assert get_page_seconds(read_video(*events)) == pytest.approx(expected)


def test_only_a_long_pause_is_a_timeout(read_video):
    logs = read_video((0, "PLAY", 0), (3000, "PAUSE", 3000), (3100, "PLAY", 3000))
    assert logs.activity().loc["ann", ["READ_TIME", "NEXT"]].tolist() == [3000, 3]
    assert not logs.events["timed_out"].any()
    logs = read_video((0, "PLAY", 0), (30, "PAUSE", 30), (3100, "PLAY", 30))
    assert logs.activity().loc["ann", ["READ_TIME", "TIME_OUT"]].tolist() == [30, 1]


def test_second_video_ends_the_time_of_the_first(read_video):
    other = [create_statement(*e, video="other") for e in [(20, "PLAY", 0), (50, "PAUSE", 30)]]
    times = read_video((0, "PLAY", 0), *other, (100, "PAUSE", 100)).reading_time()
    assert times[["material", "seconds"]].to_numpy().tolist() == [["other", 30], ["talk", 20]]


def test_until_uses_no_later_event(read_video):
    logs = read_video((0, "PLAY", 0), (10, "PAUSE", 10), (20, "PLAY", 10), (200, "PAUSE", 190))
    assert get_page_seconds(logs.until(START + timedelta(seconds=150))) == {1: 10}


def test_jumps_end_where_the_video_is_played(read_video):
    logs = read_video(
        *[(0, "PLAY", 0), (75, "PAUSE", 75)],
        (80, "SEEK", 75, 130),  # paused on page 3 for 100 seconds, which is no stop
        *[(180, "SEEK", 130, 200), (180.5, "SEEK", 130, 200), (185, "PLAY", 200)],
        (205, "CLOSE", 220),
    )
    assert logs.jumps()[["start", "end", "kind", "steps", "seconds"]].to_numpy().tolist() == [
        [1, 2, "turns", 1, 15],
        [2, 4, "page", 2, 20],
    ]
    assert logs.transitions()[["start", "end"]].to_numpy().tolist() == [[1, 2], [2, 3], [3, 4]]


def test_engagement_depends_on_the_fraction_played(tmp_path, read_video):
    topics = lw.extract_topics(lw.read_slides(write_transcript(tmp_path / "talk.vtt")), "structure")
    logs = read_video(
        (0, "PLAY", 0),
        create_statement(5, "INTERACT", video="forum"),  # an event with no page splits no visit
        *[(10, "PAUSE", 20), (300, "PLAY", 20), (345, "SEEK", 110, 125), (365, "PAUSE", 145)],
        create_statement(0, "PLAY", 0, student="bo"),
        page_starts=[0, 60, 120],
    )
    visits = logs.visits(topics)
    assert visits[["page", "seconds", "read"]].fillna(-1).to_numpy().tolist() == [
        [1, 30, True],  # all 60 seconds, at double speed
        [2, 25, True],
        [3, 20, False],
        [1, -1, False],  # bo's PLAY has no end
    ]
    assert visits["sitting"].nunique() == 2
    assert lw.engagement(logs, topics).table["engaged"].tolist() == [True, True, False]


@pytest.mark.parametrize("page_starts", [[], [0, 0], [60, 0], [-1], [float("nan")], ["0"], 60])
def test_invalid_page_starts_raise(read_video, page_starts):
    with pytest.raises(lw.InputError, match="must be increasing seconds"):
        read_video((0, "PLAY", 0), page_starts=page_starts)


@pytest.mark.parametrize("seed", range(5))
def test_reading_time_matches_a_simulated_player(read_video, seed):
    generator, statements, expected = random.Random(seed), [], dict.fromkeys(range(1, 5), 0)
    for student in "abc":
        clock, position, speed = 0, 0, generator.choice([0.5, 1, 1.5, 2])
        events = []
        for _ in range(10):
            events.append((clock, "PLAY", position))
            for _ in range(generator.randint(6, 90)):
                expected[min(position // 60, 3) + 1] += 1 / speed
                clock, position = clock + 1 / speed, position + 1
            events.append((clock, "PAUSE", position))
            clock += generator.choice([3, 200, 5000])
            if generator.random() < 0.5:
                events.append((clock, "SEEK", position, position := generator.randrange(240)))
                clock += 3
        statements += [create_statement(*event, student=student) for event in events]
    generator.shuffle(statements)
    assert get_page_seconds(read_video(*statements)) == pytest.approx(expected, abs=1e-3)


def test_real_playback_lies_within_the_played_segments(real_data):
    path = real_data / "lms" / "xapi-video.jsonl.gz"
    logged_seconds = set()
    for statement in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
        extensions = statement.get("result", {}).get("extensions", {})
        key = statement["actor"]["account"]["name"], statement["object"]["id"]
        for segment in extensions.get(EXTENSION + "played-segments", "").split("[,]"):
            if "[.]" in segment:
                start, end = map(float, segment.split("[.]"))
                logged_seconds |= {(*key, second) for second in range(int(start), int(end) + 1)}
    logs = lw.read_logs(path)
    times = logs.with_timed_pages(dict.fromkeys(logs.materials["material"], range(1000)))
    times = times.reading_time().assign(page=lambda table: table["page"] - 1)
    watched = set(times[["student", "material", "page"]].itertuples(index=False, name=None))
    with_segments = {key[:2] for key in logged_seconds}
    comparable = {key for key in watched if key[:2] in with_segments}
    assert len(comparable) > 50_000
    assert len(comparable & logged_seconds) > 0.9 * len(comparable)


def test_selection_without_video_events_has_no_time(read_video):
    logs = read_video((0, "PLAY", 0), (10, "PAUSE", 10)).until(START)
    assert logs.reading_time().empty
    assert logs.jumps().empty
    assert logs.visits().empty
