"""The benchmark cases of the widgets: construction, and the browser's initial requests."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import lector_widgets as lw
from benchmarks.sweep.case import Case, ScalingAxis, Task
from benchmarks.sweep.inputs import Inputs

RequestFactory = Callable[[Any], list[list[object]]]


def _open_widget(build: Callable[[], Any], get_requests: RequestFactory) -> None:
    widget = build()
    widget._repr_mimebundle_()
    for request in get_requests(widget):
        response, _ = widget._create_reply(json.dumps(request))
        if "error" in response:
            raise RuntimeError(response["error"])
    widget.close()


def _create_widget_case(
    name: str,
    get_arguments: Callable[[Inputs], tuple[object, ...]],
    get_requests: RequestFactory = lambda _: [],  # in addition to those handled during construction
    scales_with: ScalingAxis = "students",
) -> Case:
    def prepare(inputs: Inputs) -> Task:
        return partial(
            _open_widget,
            partial(getattr(lw, name.split()[0]), *get_arguments(inputs)),
            get_requests,
        )

    return Case(name, scales_with, prepare)


def _create_dashboard_case(name: str, get_requests: RequestFactory) -> Case:
    def prepare(inputs: Inputs) -> Task:
        return partial(
            _open_widget, lambda: lw.read_course(inputs.course_directory).explore(), get_requests
        )

    return Case(f"Dashboard ({name})", "students", prepare, cached=True)


def _get_suggestion_requests(explorer: Any) -> list[list[object]]:
    return [["suggestions", explorer.material, explorer.page]]


WIDGETS = [
    _create_dashboard_case("folder to first slide", lambda _: [["preview"]]),
    _create_dashboard_case("folder to its topics", lambda _: [["open", "slides"]]),
    _create_widget_case(
        "SlideExplorer", lambda inputs: (inputs.slide_topics,), _get_suggestion_requests, "slides"
    ),
    _create_widget_case(
        "SlideExplorer (with logs)",
        lambda inputs: (inputs.topics, inputs.course.logs),
        lambda explorer: [["reading"], *_get_suggestion_requests(explorer)],
    ),
    _create_widget_case(
        "KeyphraseReview",
        lambda inputs: (inputs.slide_topics, inputs.create_path("review.jsonl")),
        scales_with="slides",
    ),
    _create_widget_case("ReadingView", lambda inputs: (inputs.course.logs, inputs.course.slides)),
    _create_widget_case(
        "RiskView", lambda inputs: (lw.assess_risk(*inputs.risk_arguments, repeats=1),)
    ),
    _create_widget_case(
        "LatentSpace",
        lambda inputs: (inputs.vae, inputs.features),
        lambda _: [["extreme_features"]],
    ),
    _create_widget_case("HighlightHeatmap", lambda inputs: inputs.highlight_arguments),
    _create_widget_case("JumpMap", lambda inputs: (inputs.course.logs, inputs.course.slides)),
    _create_widget_case("LearnerView", lambda inputs: (inputs.events,)),
]
