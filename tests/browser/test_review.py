import shutil
from pathlib import Path

from filelock import FileLock
from playwright.sync_api import expect

import lector_widgets as lw
from tests.browser.actions import press_keys

SETUP = """
import lector_widgets as lw, pandas as pd
bodies = ["apple, banana, coconut, lemon", "banana, melon", "grape"]
slides = lw.read_slides(pd.DataFrame({"material": "fruit", "page": [1, 2, 3], "body": bodies}))
topics = lw.extract_topics(slides, "binary")
"""


def open_review(lab, call):
    lab.open(SETUP, f"widget = {call}\nwidget")
    return focus_review(lab, 1)


def focus_review(lab, page):
    review = lab.find(".lector-review")
    expect(review.locator(".lector-sheet")).to_have_attribute("data-page", str(page))
    review.focus()
    return review


def test_keyboard_decisions_persist_after_kernel_restart(lab):
    review = open_review(lab, "lw.KeyphraseReview(topics, 'open.jsonl', reviewer='r1')")
    apple, banana, coconut, lemon = review.locator(".lector-term-name").all_inner_texts()
    press_keys(lab, "x", "r")
    # The Enter that ends an IME conversion must not also save the term.
    ime = lab.page.context.new_cdp_session(lab.page)
    ime.send("Input.imeSetComposition", {"text": "ばなな", "selectionStart": 3, "selectionEnd": 3})
    ime.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    ime.send("Input.insertText", {"text": "バナナ"})
    press_keys(lab, "Enter", "ArrowDown", "m", "4", "n")
    lab.page.keyboard.type("<b>pear</b>")
    press_keys(lab, "Enter", "d", "d", "b", "Enter")  # in the notebook, d d deletes the cell
    expect(review.locator(".lector-count")).to_have_text("1 of 3 reviewed")
    expect(lab.find(".jp-Cell")).to_have_count(2)
    focus_review(lab, 2)
    press_keys(lab, "1")
    expect(review.locator(".lector-decision").first).to_have_text("✕ rejected")

    lab.restart_kernel()
    press_keys(lab, "2")
    expect(review.get_by_role("alert")).to_contain_text("1 decision not saved")
    expect(review.locator(".lector-decision").nth(1)).to_have_text("")

    lab.run_all()
    expect(review.locator(".lector-decision")).to_have_text(["✕ rejected", ""])
    focus_review(lab, 2)
    press_keys(lab, "u")
    expect(review.locator(".lector-decision")).to_have_text(["", ""])
    press_keys(lab, "ArrowLeft")
    decisions = ["✕ rejected", "renamed", "merged", "✓ accepted", "+ added"]
    expect(review.locator(".lector-decision")).to_have_text(decisions)
    table = lw.read_review(lab.root / "open.jsonl").table.fillna("")
    assert table[["term", "action", "to"]].to_numpy().tolist() == [
        [apple, "reject", ""],
        [banana, "rename", "バナナ"],
        [coconut, "merge", lemon],
        ["<b>pear</b>", "add", ""],
        [lemon, "accept", ""],
    ]


def test_failed_save_shows_error_on_its_slide(lab):
    review = open_review(lab, "lw.KeyphraseReview(topics, 'blocked.jsonl')")
    (lab.root / "blocked.jsonl").mkdir()
    press_keys(lab, "Enter")
    expect(review.get_by_role("alert")).to_contain_text("1 decision not saved")
    expect(review.locator(".lector-count")).to_have_text("0 of 3 reviewed")
    (lab.root / "blocked.jsonl").rmdir()
    focus_review(lab, 1)
    press_keys(lab, "Enter")
    expect(review.locator(".lector-count")).to_have_text("1 of 3 reviewed")
    expect(review.get_by_role("alert")).to_be_hidden()


def test_decision_stays_pending_until_slow_save_completes(lab):
    review = open_review(lab, "lw.KeyphraseReview(topics, 'slow.jsonl')")
    with FileLock(lab.root / "slow.jsonl.lock"):
        press_keys(lab, "x")
        expect(review.get_by_role("alert")).to_contain_text("1 decision not saved yet")
        expect(review.locator(".lector-decision").first).to_have_text("not saved yet")
    expect(review.locator(".lector-decision").first).to_have_text("✕ rejected")
    expect(review.get_by_role("alert")).to_be_hidden()


def test_blind_review_limits_picks(lab):
    other = "lw.extract_topics(slides, 'tfidf')"
    review = open_review(lab, f"lw.KeyphraseReview(topics, 'blind.jsonl', n=2, against={other})")
    expect(review.locator(".lector-term")).to_have_count(3)
    press_keys(lab, "1", "2", "3", "1", "3")
    expect(review.locator(".lector-decision")).to_have_text(["", "✓ picked", "✓ picked"])
    press_keys(lab, "Enter")
    lab.wait_for_value("widget.review.comparison().ratings", 1)


def test_review_tutorial_runs_without_interaction(lab):
    tutorial = Path(__file__).parents[2] / "notebooks" / "03-review.ipynb"
    shutil.copy(tutorial, lab.root)
    lab.command("docmanager:open", path=tutorial.name)
    lab.run_all()
    expect(lab.find(".lector-review .lector-sheet img")).to_have_count(2)
    expect(lab.find(".jp-OutputArea").filter(has_text="At reviewer level")).to_have_count(1)


def test_typed_term_is_saved_and_shift_reject_includes_finished_slides(lab):
    review = open_review(lab, "lw.KeyphraseReview(topics, 'typed.jsonl')")
    press_keys(lab, "n")
    lab.page.keyboard.type("pear")
    review.get_by_role("button", name="Accept the rest").click()
    focus_review(lab, 2)
    expect(review.locator(".lector-term-name")).to_have_text(["banana", "melon"])
    press_keys(lab, "Shift+X", "r")
    lab.page.keyboard.type("cantaloupe")
    review.get_by_label("Previous page").click()
    focus_review(lab, 1)
    terms = review.locator(".lector-term")
    expect(terms.filter(has_text="pear")).to_contain_text("+ added")
    expect(terms.filter(has_text="banana")).to_contain_text("✕ rejected everywhere")
    lab.wait_for_value(
        "sorted(widget.apply().names)", ["apple", "cantaloupe", "coconut", "grape", "lemon", "pear"]
    )
    lab.wait_for_value("widget.review.table.query('action == \"rename\"').page.tolist()", [2])
