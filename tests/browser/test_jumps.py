from playwright.sync_api import expect

from tests.browser.actions import expect_slide

JUMP_MAP_CELL = """
import pandas as pd, lector_widgets as lw
book = "<b>本</b>"
rows = [("s1", 90, 10), ("s2", 90, 10), ("s1", 90, 10), ("s3", 90, 40), ("s3", 50, 47),
        ("s2", 20, 19), ("s1", 5, 150)]
jumps = pd.DataFrame(rows, columns=["student", "start", "end"]).assign(material=book)
jump_map = lw.JumpMap(jumps, types={"s1": "A", "s2": "A", "s3": "C"})
jump_map
"""


def test_jump_counts_follow_filters_and_sync_with_python(lab):
    lab.open(JUMP_MAP_CELL)
    total, sources = lab.find(".lector-legend b"), lab.find(".lector-jump-source")
    expect(total).to_have_text("3 students, 5 jumps")
    expect(sources).to_have_text(["p. 90 to p. 10, 403 students", "p. 50 to p. 471 student"])
    expect(lab.find(".lector-reason")).to_have_text(["2 students", "1 student"])
    expect(lab.find(".lector-jump-arc")).to_have_count(3)
    expect(lab.find(".lector-deck-select")).to_have_text("<b>本</b>")

    lab.find(".lector-jump-strip button").nth(49).hover()
    expect(lab.find(".lector-thumbnail-placeholder").last).to_have_text("47")
    sources.first.click()
    lab.wait_for_value("jump_map.page, len(jump_map.selection)", (90, 4))
    expect(lab.find(".lector-jump-highlighted > *")).to_have_count(2)
    lab.page.keyboard.press("ArrowLeft")
    lab.wait_for_value("jump_map.page", 89)
    lab.page.keyboard.press("Escape")

    lab.find("select[aria-label='Student type']").select_option("Type A")
    expect(total).to_have_text("2 students, 3 jumps")
    lab.find("input[type=number]").fill("1")
    lab.find("button").filter(has_text="Both").click()
    expect(total).to_have_text("2 students, 5 jumps")
    lab.wait_for_value("jump_map.student_type, len(jump_map.selection)", ("A", 5))
    lab.python("jump_map.selected = ['s3']")
    expect(lab.find(".lector-jump-arcs")).to_contain_text("No jump passes")
    lab.python("jump_map.student_type = None")
    expect(total).to_have_text("1 student, 2 jumps")
    lab.find("button").filter(has_text="1 selected student").click()
    lab.wait_for_value("jump_map.selected", [])


def test_suggested_page_opens_and_back_returns(lab):
    deck = "03-recursion"
    lab.open(f"""
import lector_widgets as lw
course = lw.demo_course("ja")
explorer = course.explore(material={deck!r}, page=8)
explorer
""")
    cards = lab.find(".lector-suggested .lector-card")
    back = lab.find(".lector-suggested header button")
    expect(cards.locator("img")).to_have_count(3)
    recommendations = f"course.recommender.recommend({deck!r}, explorer.page)"
    reasons = cards.locator(".lector-reason").all_text_contents()
    lab.wait_for_value(f"{recommendations}['reason'].tolist() == {reasons!r}", True)

    first_page = int(lab.python(f"int({recommendations}['page'].iloc[0])"))
    cards.first.click()
    expect_slide(lab, deck, first_page)
    lab.wait_for_value("explorer.page", first_page)
    second_page = int(lab.python(f"int({recommendations}['page'].iloc[1])"))
    expect(lab.find(".lector-suggested [inert]")).to_have_count(0)
    lab.page.keyboard.press("2")
    expect_slide(lab, deck, second_page)

    lab.page.keyboard.press("Backspace")
    expect_slide(lab, deck, first_page)
    expect(back).to_have_text("← Back to p. 8")
    back.click()
    expect_slide(lab, deck, 8)
    expect(back).to_be_hidden()
