from pathlib import Path

from playwright.sync_api import expect

SETUP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import lector_widgets as lw
from tests.risk.opening_fixtures import extract_fruit_topics, read_openings, simulate_openings
rows, scores = simulate_openings()
logs, topics = read_openings(rows), extract_fruit_topics()
risk = lw.RiskView(lw.assess_risk(logs, topics, scores, repeats=2))
learner = lw.LearnerView(lw.engagement(logs, topics), student="learner000x", moment=1)
for view in (risk, learner):
    view._add_student_names({{"learner000x": "Zoë Quinn"}})
display(risk, learner)
"""


def test_views_show_names_and_whole_materials(lab):
    lab.open(SETUP)
    risk, learner = lab.find(".lector-risk"), lab.find(".lector-learner")
    risk.get_by_role("searchbox").fill("zoe")
    risk.get_by_role("searchbox").press("Enter")
    expect(risk.locator("header b")).to_have_text("Zoë Quinn")
    expect(risk.locator(".lector-risk-topic").first).to_contain_text("lower-risk half")
    expect(risk.locator(".lector-card").first).to_contain_text("Key slide on")
    expect(learner.get_by_label("Student").locator("option:checked")).to_have_text("Zoë Quinn")
    expect(learner.locator(".lector-learner-time")).to_contain_text("After event 1")
    expect(learner.locator(".lector-card")).to_have_count(3)
    expect(learner.locator(".lector-card").first).not_to_contain_text("p. ")
