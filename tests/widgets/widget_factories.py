"""One of each widget, on a small simulated course that needs no model."""

CREATE_WIDGETS_CODE = """
import lector_widgets as lw
course = lw.demo_course("ja", students=120)
course.topics = topics = lw.extract_topics(course.slides, "structure")
logs, slides = course.logs, course.slides
vae = lw.BetaVAE(3, max_steps=50).fit(logs.activity())
widgets = [
    lw.SlideExplorer(topics, page=3),
    lw.KeyphraseReview(topics, "review.jsonl", reviewer="r1"),
    lw.ReadingView(logs, slides),
    lw.JumpMap(logs, slides),
    lw.HighlightHeatmap(course.highlights),
    lw.LatentSpace(vae, logs.activity()),
    lw.RiskView(lw.assess_risk(logs, topics, course.grades, repeats=1)),
    lw.LearnerView(course.engagement),
    course.explore(),
]
"""
