from playwright.sync_api import expect

SETUP = """
import lector_widgets as lw
topics = lw.extract_topics(lw.demo_course("ja").slides, "structure")
simulation = lw.simulate_course(topics.slides, 120, effect={effect})
for table in (simulation.events, simulation.grades):
    table["userid"] = table["userid"].str.replace("sim", "<b>学生")
logs, grades = lw.read_logs(simulation.events, lectures=simulation.lectures), simulation.grades
assessment = lw.assess_risk(logs, topics, grades, repeats=2)
view = lw.RiskView(assessment)
view
"""
CHARTS = """
preferences = lw.topic_preferences(logs, topics)
results = [
    preferences,
    lw.topic_preferences(logs, topics, by="lecture"),
    lw.separability(preferences, grades),
    lw.separability_table(logs, topics, grades),
    lw.compare_features(logs, topics, grades, repeats=2),
    assessment,
]
display(*map(lw.chart, results), lw.chart(assessment, student=view.student))
"""


def test_student_is_chosen_by_click_keyboard_search_and_python(lab):
    lab.open(SETUP.format(effect=3), CHARTS)
    view = lab.find(".lector-risk")
    rows, name = view.get_by_role("option"), view.locator("header b")
    expect(name).to_contain_text("<b>学生")
    ids = rows.locator(".lector-clip").all_inner_texts()

    rows.nth(2).click()
    expect(name).to_have_text(ids[2])
    lab.page.keyboard.press("ArrowUp")
    lab.wait_for_value("view.student", ids[1])
    expect(rows.nth(1)).to_be_focused()
    expect(view.get_by_role("row")).to_have_count(13)
    step_count = int(lab.python("len(assessment.plan(view.student))"))
    expect(view.locator(".lector-thumbnail")).to_have_count(step_count)

    view.locator(".lector-thumbnail img").first.click()
    expect(view.locator("dialog img")).to_be_visible()
    lab.page.keyboard.press("Escape")
    expect(view.locator("dialog")).to_be_hidden()

    lab.python("view.student = assessment.table.index[-1]")
    expect(name).to_have_text(ids[-1])
    view.get_by_label("Find a student").fill(ids[40])
    lab.page.keyboard.press("Enter")
    expect(rows).to_have_count(1)
    lab.wait_for_value("view.student", ids[40])
    expect(lab.find(".vega-embed svg.marks")).to_have_count(7)


def test_student_list_is_empty_when_model_does_not_beat_chance(lab):
    lab.open(SETUP.format(effect=0))
    view = lab.find(".lector-risk")
    expect(view).to_contain_text("does not beat chance")
    expect(view.get_by_role("option")).to_have_count(0)
    assert lab.python("'学生' in str(view.get_state())") == "False"
