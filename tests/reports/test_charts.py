"""A chart embeds only the columns that it draws, and ids only with `name_students`."""

import json

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets import charts
from lector_widgets.charts.figure import MIME_TYPE
from tests.reports.report_fixtures import SECRET

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")

OPTIONS = {
    "Logs": [{"kind": kind} for kind in ("time", "activity", "transitions", "completion")],
    "Signal": [{}, {"kind": "predictions"}],
    "LearnerEvaluation": [{"view": view} for view in ("scores", "curves", "agreement")],
}
KINDS_WITH_STUDENTS = ["Assessment", "Preferences", "Signal", "StudentTypes"]


@pytest.fixture(scope="module")
def results(course):
    logs, topics, grades = course.logs, course.topics, course.grades
    activity = logs.activity()
    vae = lw.BetaVAE(2, max_steps=5).fit(activity)
    first_deck = next(iter(course.slides.decks))
    highlights, quizzes = course.highlights.select(sections=first_deck), course.quizzes
    quizzes = quizzes[quizzes["section"] == first_deck]
    return {
        "Assessment": course.risk,
        "AxisStudy": vae.study_axes(activity),
        "DimensionStudy": vae.study_dimensions(activity),
        "PredictionStudy": vae.study_prediction(activity, grades["score"], folds=2),
        "ReconstructionStudy": vae.study_reconstruction(activity),
        "Evaluation": lw.evaluate_topics(topics, {first_deck: ["median"]}),
        "Logs": logs,
        "FeatureComparison": lw.compare_features(logs, topics, grades, by="course", repeats=1),
        "Preferences": course.preferences(),
        "Separability": lw.separability(course.preferences(), grades),
        "SeparabilityTable": lw.separability_table(logs, topics, grades),
        "Signal": lw.highlight_signal(highlights, quizzes),
        "RepresentationComparison": lw.compare_representations(highlights, quizzes, "amount"),
        "Benefit": lw.highlight_benefit(course.highlights, course.quizzes),
        "Groups": lw.highlight_groups(highlights, n_groups=2),
        "RecommenderEvaluation": lw.evaluate_recommender(course.jumps),
        "StudentTypes": lw.student_types(logs),
        "LearnerEvaluation": lw.evaluate_learners(
            course.engagement, models=["last-label", "interest"], folds=2
        ),
    }


def get_spec(result, **options):
    return lw.chart(result, **options)._repr_mimebundle_()[0][MIME_TYPE]


def get_rows(spec):
    return pd.DataFrame(max(spec["datasets"].values(), key=len))


def find_values(spec, key):
    if isinstance(spec, dict) and isinstance(spec.get(key), str):
        yield spec[key]
    if isinstance(spec, dict | list):
        for child in spec.values() if isinstance(spec, dict) else spec:
            yield from find_values(child, key)


@pytest.mark.parametrize("kind", charts._DRAW_FUNCTIONS)
def test_chart_embeds_drawn_columns_and_no_id(results, kind):
    for options in OPTIONS.get(kind, [{}]):
        spec = get_spec(results[kind], **options)
        assert SECRET not in json.dumps(spec, ensure_ascii=False)
        columns = {column for rows in spec.pop("datasets").values() for column in rows[0]}
        fields, expressions = set(find_values(spec, "field")), [*find_values(spec, "calculate")]
        assert fields <= columns | set(find_values(spec, "as"))
        if kind != "LearnerEvaluation":
            assert all(name in fields or name in "".join(expressions) for name in columns)


@pytest.mark.parametrize("kind", KINDS_WITH_STUDENTS)
def test_students_are_in_pseudonym_order_unless_named(results, kind):
    options = OPTIONS.get(kind, [{}])[-1]
    rows = get_rows(get_spec(results[kind], **options))
    named_rows = get_rows(get_spec(results[kind], name_students=True, **options))
    assert rows["student"].str.fullmatch(r"Student \d\d").all()
    assert rows["student"].is_monotonic_increasing
    assert named_rows["student"].str.startswith(SECRET).all()
    by_student = [
        sorted(
            str(group.drop(columns="student").to_numpy()) for _, group in table.groupby("student")
        )
        for table in (rows, named_rows)
    ]
    assert by_student[0] == by_student[1]


def test_chart_of_one_student_names_only_that_student(course):
    student = course.risk.table.index[0]
    text = json.dumps(get_spec(course.risk, student=student), ensure_ascii=False)
    assert [student_id for student_id in course.logs.students if student_id in text] == [student]
    with pytest.raises(lw.InputError, match="True or False"):
        lw.chart(course.risk, name_students="no")


def test_id_in_material_name_is_redacted(course):
    material = next(iter(course.slides.decks))
    logs = course.logs.rename_students({course.logs.students[0]: "u7704"})
    spec = get_spec(logs.rename({material: "report_u7704"}))
    assert "u7704" not in json.dumps(spec)
    assert get_rows(spec)["material"].str.startswith("report_[hidden ").any()


@pytest.mark.parametrize("kind", charts._DRAW_FUNCTIONS)
def test_result_repr_embeds_no_id_beyond_its_visible_table(results, kind):
    result = results[kind]
    html = result._repr_html_() or ""
    visible_rows = html.count("<tr")
    assert html.count(SECRET) <= visible_rows
    assert isinstance(result, pd.DataFrame) or SECRET not in repr(result)
