from ast import literal_eval

from playwright.sync_api import expect

SETUP = """
import dataclasses, lector_widgets as lw
course = lw.demo_course("ja")
events = lw.engagement(course.logs, lw.extract_topics(course.slides, "structure"))
view = lw.LearnerView({events})
view
"""
CAPTIONS = "[f'p. {row.page} · {row.material}' for row in view.suggestions.itertuples()]"
# A topic for which the highest interest brings another page into the suggestions.
DECISIVE_TOPIC = """
def suggest_pages(edits):
    table = view.model.recommend(view.student, balance=view.balance, edits=edits)
    return set(zip(table["material"], table["page"]))

level = {"interest": view._view_model.compute_scale("interest")["high"]}
names = view._view_model.topic_names
next(name for name in names if suggest_pages({name: level}) != suggest_pages({}))
"""


def test_edits_change_suggestions_and_reset_restores_them(lab):
    lab.open(SETUP.format(events="events"))
    view = lab.find(".lector-learner")
    captions = view.locator(".lector-card > .lector-clip")
    expect(view.locator(".lector-card img")).to_have_count(5)
    initial_captions = captions.all_inner_texts()
    assert literal_eval(lab.python(CAPTIONS)) == initial_captions

    view.get_by_label("Novelty", exact=True).press("Home")
    view.get_by_label("Popularity", exact=True).press("Home")
    lab.wait_for_value("view.balance", {"interest": 0.4, "novelty": 0.0, "popularity": 0.0})
    view.get_by_label("Order of topics").select_option("Most to read")
    topic = literal_eval(lab.python(DECISIVE_TOPIC))
    view.get_by_label("Find a topic").fill(topic)
    level = view.get_by_label(f"Interest in {topic}", exact=True)
    box = level.bounding_box()
    middle = box["y"] + box["height"] / 2
    lab.page.mouse.move(box["x"] + box["width"] / 2, middle)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + box["width"], middle, steps=10)
    lab.page.mouse.up()
    lab.wait_for_value("list(view.edits)", [topic])
    expect(view.locator(".lector-learner-cards")).to_contain_text(f"interest in “{topic}”")
    expect(captions).to_have_text(literal_eval(lab.python(CAPTIONS)))
    assert captions.all_inner_texts() != initial_captions

    view.get_by_label("Find a topic").clear()
    levels = view.locator(".lector-learner-list input")
    levels.first.press("ArrowDown")
    expect(levels.nth(2)).to_be_focused()
    expect(view.locator(".lector-learner-list input[tabindex='0']")).to_have_count(2)

    level.press("Delete")
    lab.wait_for_value("view.edits", {})
    view.get_by_label(f"Knowledge of {topic}", exact=True).press("ArrowRight")
    lab.wait_for_value(f"list(view.edits[{topic!r}])", ["knowledge"])
    view.get_by_role("button", name="Reset 3 changes").click()
    lab.wait_for_value("view.edits, view.balance['novelty']", ({}, 0.4))
    expect(captions).to_have_text(initial_captions)

    view.get_by_label("Time", exact=True).press("Home")
    lab.wait_for_value("view.moment", 0)
    expect(view.locator(".lector-learner-level:not(.lector-learner-unseen)")).to_have_count(0)
    lab.python("view.moment = 1")
    expect(view).to_contain_text("After visit 1:")

    view.locator(".lector-card img").first.click()
    expect(view.locator("dialog img")).to_be_visible()


def test_new_learner_gets_suggestions_when_slides_are_missing(lab):
    lab.open(SETUP.format(events="dataclasses.replace(events, content=None)"))
    view = lab.find(".lector-learner")
    view.get_by_label("Student", exact=True).select_option(label="A new learner")
    lab.wait_for_value("view.student is None", True)
    expect(view).to_contain_text("Nothing read yet")
    expect(view.locator(".lector-card .lector-thumbnail-placeholder")).to_have_count(5)
    view.get_by_label("Find a topic").fill("no such topic")
    expect(view).to_contain_text("No topic matches.")
