import pandas as pd
import pytest
from playwright.sync_api import expect

import lector_widgets as lw
from tests.browser.test_report import open_report  # noqa: F401
from tests.reading.test_video import write_statements
from tests.topics.test_transcripts import write_deck, write_transcript


@pytest.fixture
def topics(tmp_path):
    paths = [write_transcript(tmp_path / "talk.vtt"), write_deck(tmp_path / "lists.md")]
    return lw.extract_topics(lw.read_slides(paths), "structure")


def test_report_shows_transcript_times_and_matching_slide(open_report, topics, tmp_path):  # noqa: F811
    path = write_statements(tmp_path / "events.jsonl", [(0, "PLAY", 0), (75, "PAUSE", 75)])
    logs = lw.read_logs(path).with_timed_pages({"talk": [0, 60, 120]})
    page = open_report(lw.SlideExplorer(topics, logs, material="talk", page=2))
    card, filmstrip = page.get_by_role("region", name="Video"), page.locator(".lector-filmstrip")
    expect(card).to_contain_text("Video 1:00–2:00No slide matches")
    expect(filmstrip.get_by_role("button")).to_have_text(["0:00", "1:00", "2:00"])
    expect(page.locator(".lector-metric:visible")).to_have_text(["15 sMean time", "1/1Readers"])

    filmstrip.get_by_text("2:00").click()
    expect(card.locator("img")).to_be_visible()
    card.get_by_text("Likely slide: p. 3 of lists").click()
    expect(page.locator(".lector-sheet > img")).to_have_attribute("alt", "Queues")
    expect(card).to_be_hidden()


def test_logs_without_pages_show_no_reading_metrics(open_report, topics):  # noqa: F811
    events = pd.DataFrame({"student": ["ann", "bo"], "time": "2025-04-14 09:00:00"})
    logs = lw.read_logs(events.assign(material="lists", operation="OPEN"))
    page = open_report(lw.SlideExplorer(topics, logs, material="lists"))
    expect(page.get_by_text("The logs record no pages of this material")).to_be_visible()
    expect(page.locator(".lector-metric:visible, .lector-has-metric")).to_have_count(0)
    page.get_by_role("button", name="Overview").click()
    expect(page.locator("button.lector-row").first).to_be_visible()
    expect(page.locator(".lector-reading-rows")).to_be_hidden()
