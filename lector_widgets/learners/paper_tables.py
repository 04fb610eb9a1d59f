"""Tables 1 to 3 of the TrueLearn paper, computed from a user's copy of PEEK."""

import textwrap
from typing import Any

import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.learners.baselines import TOPIC_BASELINES, TRIVIAL_BASELINES
from lector_widgets.learners.cross_validation import (
    ALL_MODELS,
    LECTOR_MODEL,
    TRUELEARN_MODELS,
    resolve_model,
)
from lector_widgets.learners.evaluation import (
    SUBSETS,
    evaluate_learners,
    validate_disjoint_students,
)
from lector_widgets.learners.events import Events, has_topics
from lector_widgets.learners.metrics import PAPER_MEASURES
from lector_widgets.learners.read import as_events
from lector_widgets.learners.truelearn import TrueLearn
from lector_widgets.learners.tuning import tune_learner
from lector_widgets.progress import create_progress_bar

_INK_MODELS = ("ink-and", "ink-or", "ink-logistic", "ink-perceptron", "ink")
_PINK_MODELS = ("ink", "pink-switch", "pink", "population")
_INTEREST_MODELS = (*TOPIC_BASELINES, "jaccard-students", "interest-tracing", "interest")
_TABLES = [
    ("Table 1. Interest", "later", _INTEREST_MODELS),
    ("Table 2. INK", "later", ("tf-binary", "jaccard-students", "interest", "novel", *_INK_MODELS)),
    ("Table 3, left. PINK", "first", _PINK_MODELS),
    ("Table 3, right. PINK", "all", _PINK_MODELS),
    ("Not in the paper", "visit", _PINK_MODELS),
]
_TABLE_MODELS = [name for name in ALL_MODELS if name != "knowledge"]


def format_paper_tables(train: Any, test: Any, *, tune: bool = True) -> str:
    """Return the tables as text, each with Lector's model and the trivial baselines."""
    train, test = as_events(train), as_events(test)
    validate_disjoint_students(train, test)
    if not (has_topics(train) and has_topics(test)):
        raise InputError("The paper's models need topics in train and test. Give PEEK's files.")
    models = {name: resolve_model(name) for name in _TABLE_MODELS}
    models |= _tune_models(train) if tune else {}
    result = evaluate_learners(train, test, models=models)
    sections = [*result.notes]
    for title, subset, names in _TABLES:
        table = result.summary(subset).loc[[*names, LECTOR_MODEL, *TRIVIAL_BASELINES]]
        sections.append(f"{title}: {SUBSETS[subset]}\n{_format_table(table)}")
    agreement = result.agreement()["interest"]["novel"]
    sections.append(f"interest and novel make the same prediction for {agreement:.1%} of events.")
    if tune:
        lines = [f"  {model!r}" for model in models.values() if hasattr(model, "tuning_")]
        sections.append("\n".join(["Settings tuned for F1 on the training students:", *lines]))
    return "\n\n".join([*sections, textwrap.fill(result.verdict, 90)])


def _tune_models(train: Events) -> dict[str, TrueLearn]:
    """Tune in the paper's phases: INK starts from the best Interest and Novel, PINK from INK."""
    names = [name for name in TRUELEARN_MODELS if name in _TABLE_MODELS]
    tuned: dict[str, TrueLearn] = {}
    with create_progress_bar(len(names), "Tuning models", "model") as bar:
        for name in names:
            settings = {}
            if name.startswith("pink"):
                settings = tuned["ink"].get_params()
            elif name in _INK_MODELS:
                novel = tuned["novel"].get_params()
                settings = tuned["interest"].get_params()
                settings |= {key: novel[key] for key in novel if key.startswith("knowledge_")}
                settings["knowledge_topics"] = novel["topics"]
            model = TrueLearn().set_params(**settings | {"model": name})
            # AND and OR have only inherited parameters.
            tuned[name] = tune_learner(model, train, {} if name in ("ink-and", "ink-or") else None)
            bar.update()
    return tuned


def _format_table(table: pd.DataFrame) -> str:
    formatters = [("{:.2%}" if name in PAPER_MEASURES else "{:.3f}").format for name in table]
    return table.rename_axis(None).to_string(formatters=formatters, col_space=9)
