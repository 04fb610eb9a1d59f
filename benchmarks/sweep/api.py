"""The benchmark cases of the analysis API."""

from collections.abc import Callable
from functools import partial

import lector_widgets as lw
from benchmarks.sweep.case import Case, ScalingAxis, Task
from benchmarks.sweep.inputs import SEED, Inputs


def _extract_keyphrases(slides: "lw.Slides", method: str) -> object:
    return lw.extract_topics(slides, method, cache=False).keyphrases(10, by="slide")


def _prepare_adaptation(inputs: Inputs) -> Task:
    slides = lw.read_slides(inputs.slides.table.iloc[1 : 1 + 3 * inputs.scale])
    return partial(lw.adapt_encoder, slides, inputs.create_path("encoder"), epochs=1)


def _prepare_topic_evaluation(inputs: Inputs) -> Task:
    terms = inputs.slides.table[["material", "title"]].rename(columns={"title": "topic"})
    return partial(lw.evaluate_topics, inputs.slide_topics, terms)


def _prepare_review(inputs: Inputs) -> Task:
    path, topics = inputs.create_path("review.jsonl"), inputs.slide_topics
    path.touch()
    return lambda: lw.read_review(path, topics.slides).apply(topics)


def _prepare_log_measures(inputs: Inputs) -> Task:
    logs = lw.read_logs(inputs.get_table_path("events"), lectures=inputs.get_table_path("lectures"))
    return lambda: (logs.activity(), logs.reading_time(), logs.jumps())


def _prepare_risk_model(inputs: Inputs) -> Task:
    scores = inputs.course.grades["score"].reindex(inputs.features.index)
    return lambda: lw.RiskModel().fit(inputs.features, scores < 60).predict_proba(inputs.features)


def _prepare_chart(inputs: Inputs) -> Task:
    logs = inputs.course.logs
    return lambda: lw.chart(logs)._repr_mimebundle_()


def _prepare_recommender(inputs: Inputs) -> Task:
    jumps, topics = inputs.course.jumps, inputs.topics
    return lambda: lw.PageRecommender().fit(jumps, topics).recommend(*inputs.slide_key)


def _prepare_learner(name: str, inputs: Inputs) -> Task:
    events = inputs.events
    return lambda: getattr(lw, name)().fit(events).replay(events)


def _prepare_updates(inputs: Inputs) -> Task:
    model, (material, page) = lw.TrueLearn("pink").fit(inputs.events), inputs.slide_key
    event = "new", {inputs.events.names[0]: 0.5}, True
    return lambda: [model.update(*event, material=material, page=page) for _ in range(20)]


def _prepare_rasch(inputs: Inputs) -> Task:
    answers = inputs.course.quizzes.pivot_table("score", "student", ["section", "question"])
    return partial(lw.Rasch().fit, answers.to_numpy())


def _create_case(
    name: str,
    get_arguments: Callable[[Inputs], tuple[object, ...]],
    scales_with: ScalingAxis = "students",
) -> Case:
    """Return the case of a function that is called with its defaults."""
    return Case(
        name,
        scales_with,
        lambda inputs: partial(getattr(lw, name.split()[0]), *get_arguments(inputs)),
    )


API = [
    Case("demo_course", None, lambda _: lambda: repr(lw.demo_course("ja", random_state=SEED))),
    Case(
        "read_course, Course",
        "students",
        lambda inputs: lambda: repr(lw.read_course(inputs.course_directory)),
    ),
    Case("simulate_course", "students", lambda inputs: inputs.simulate_course),
    Case(
        "read_slides, Slides",
        "slides",
        lambda inputs: partial(lw.read_slides, inputs.deck_directory, cache=False),
    ),
    Case(
        "extract_topics, Topics",
        "slides",
        lambda inputs: partial(_extract_keyphrases, inputs.slides, "lector"),
    ),
    Case(
        "extract_topics (structure)",
        "slides",
        lambda inputs: partial(_extract_keyphrases, inputs.slides, "structure"),
    ),
    Case("evaluate_topics", "slides", _prepare_topic_evaluation),
    Case("adapt_encoder (3 slides, one epoch)", "slides", _prepare_adaptation),
    Case("read_review, Review", "slides", _prepare_review),
    _create_case("read_logs", lambda inputs: (inputs.get_table_path("events"),)),
    Case("Logs (activity, reading time, jumps)", "students", _prepare_log_measures),
    _create_case("read_grades", lambda inputs: (inputs.get_table_path("grades"),)),
    _create_case("topic_preferences", lambda inputs: (inputs.course.logs, inputs.topics)),
    _create_case(
        "separability",
        lambda inputs: (lw.topic_preferences(*inputs.risk_arguments[:2]), inputs.course.grades),
    ),
    _create_case("separability_table", lambda inputs: inputs.risk_arguments),
    _create_case("compare_features", lambda inputs: inputs.risk_arguments),
    _create_case("assess_risk", lambda inputs: inputs.risk_arguments),
    Case("RiskModel", "students", _prepare_risk_model),
    Case(
        "BetaVAE",
        "students",
        lambda inputs: partial(lw.BetaVAE().fit, inputs.features, inputs.course.grades),
    ),
    Case("chart", "students", _prepare_chart),
    Case(
        "read_highlights, Highlights",
        "students",
        lambda inputs: partial(
            lw.read_highlights, inputs.get_table_path("highlights"), inputs.course.slides
        ),
    ),
    _create_case("highlight_benefit", lambda inputs: inputs.highlight_arguments),
    _create_case("highlight_signal", lambda inputs: inputs.highlight_arguments),
    _create_case(
        "compare_representations (one deck)",
        lambda inputs: (
            inputs.course.highlights.select(sections=[inputs.section]),
            inputs.course.quizzes,
        ),
    ),
    _create_case(
        "represent_highlights",
        lambda inputs: (inputs.course.highlights, "pca(10%)", inputs.section),
    ),
    _create_case("highlight_groups", lambda inputs: (inputs.course.highlights, inputs.section)),
    _create_case("author_feedback", lambda inputs: (inputs.course.highlights, inputs.topics)),
    Case(
        "LogisticPCA",
        "students",
        lambda inputs: partial(
            lw.LogisticPCA(7).fit, inputs.course.highlights.matrix(inputs.section)
        ),
    ),
    Case("Rasch", "students", _prepare_rasch),
    _create_case("student_types", lambda inputs: (inputs.course.logs,)),
    Case("PageRecommender", "students", _prepare_recommender),
    _create_case("evaluate_recommender", lambda inputs: (inputs.course.jumps, inputs.topics)),
    _create_case("page_similarity", lambda inputs: (inputs.slide_topics, inputs.deck), None),
    _create_case(
        "page_clusters", lambda inputs: (lw.extract_topics(inputs.slides), inputs.deck), None
    ),
    _create_case("engagement", lambda inputs: (inputs.course.logs, inputs.topics)),
    Case(
        "read_engagement, Events",
        "students",
        lambda inputs: partial(lw.read_engagement, inputs.event_file),
    ),
    Case("TrueLearn", "students", partial(_prepare_learner, "TrueLearn")),
    Case("TrueLearn (20 updates of PINK)", "students", _prepare_updates),
    Case("EngagementModel", "students", partial(_prepare_learner, "EngagementModel")),
    Case("Baseline", "students", partial(_prepare_learner, "Baseline")),
    _create_case("evaluate_learners", lambda inputs: (inputs.events,)),
    _create_case("tune_learner", lambda inputs: (lw.TrueLearn("novel"), inputs.events)),
]
