"""Every public name has a docstring that documents exactly its parameters."""

import dataclasses
import inspect
import re
from functools import cached_property
from importlib.util import find_spec
from pkgutil import resolve_name

import pytest
import traitlets

import lector_widgets as lw

# Users receive these from public functions and never construct them.
RESULT_CLASSES = [
    resolve_name(f"lector_widgets.{name}")
    for name in [
        "charts.figure:Figure",
        "course.demo:DemoCourse",
        "demo.highlight_simulation:HighlightTruth",
        "demo.simulation:Simulation",
        "highlights.benefit:Benefit",
        "highlights.signal:RepresentationComparison",
        "highlights.feedback:Feedback",
        "highlights.groups:Groups",
        "highlights.sections:Section",
        "highlights.signal:Signal",
        "latent.diagnostics:DimensionStudy",
        "latent.diagnostics:AxisStudy",
        "latent.prediction_evaluation:PredictionStudy",
        "latent.diagnostics:ReconstructionStudy",
        "learners.catalogue:Catalogue",
        "learners.evaluation:LearnerEvaluation",
        "navigation.clusters:PageClusters",
        "navigation.evaluation:RecommenderEvaluation",
        "navigation.student_types:StudentTypes",
        "reading.quality:Quality",
        "review.comparison:Comparison",
        "risk.assessment:Assessment",
        "risk.feature_comparison:FeatureComparison",
        "slides.model:Picture",
        "students.class_list:ClassList",
        "students.course_end:CourseEnd",
        "students.rules:Rule",
        "topics.evaluation:Evaluation",
    ]
]
EXPORTS = [getattr(lw, name) for name in lw.__all__]
if find_spec("pyspark") and find_spec("pyarrow"):
    from lector_widgets import spark

    EXPORTS += [getattr(spark, name) for name in spark.__all__]
CLASSES = [*filter(inspect.isclass, EXPORTS), *RESULT_CLASSES]
PARAMETER_PREFIXES = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


def is_defined_in_lector(value):
    return getattr(value, "__module__", "").startswith("lector_widgets.")


def list_public_members(cls):
    """Return (name, descriptor) for the public members of `cls` and its Lector base classes."""
    return [
        (name, inspect.getattr_static(cls, name))
        for base in filter(is_defined_in_lector, cls.__mro__)
        for name in vars(base)
        if not name.startswith("_")
    ]


def list_public_methods(cls):
    members = [getattr(cls, name) for name, _ in list_public_members(cls)]
    return [
        member
        for member in members
        if (inspect.isfunction(member) or inspect.ismethod(member)) and is_defined_in_lector(member)
    ]


def list_parameters(target):
    function = target.__init__ if inspect.isclass(target) else target
    if not is_defined_in_lector(function):
        return []
    return [
        PARAMETER_PREFIXES.get(parameter.kind, "") + name
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]


def parse_section_names(target, heading):
    """Return the entry names in one Google-style section of the docstring of `target`."""
    docstring = inspect.cleandoc(target.__doc__ or "")
    section = re.search(rf"^{heading}:\n((?: .*\n?)+)", docstring, re.MULTILINE)
    return re.findall(r"^ {4}(\*{0,2}\w+): \S", section[1], re.MULTILINE) if section else []


def format_test_id(target):
    return f"{target.__module__.removeprefix('lector_widgets.')}.{target.__qualname__}"


METHODS = {format_test_id(method): method for cls in CLASSES for method in list_public_methods(cls)}
FUNCTIONS = [*filter(inspect.isfunction, EXPORTS), *METHODS.values()]


@pytest.mark.parametrize("target", [*EXPORTS, *METHODS.values()], ids=format_test_id)
def test_docstring_documents_exactly_the_parameters(target):
    assert target.__doc__
    assert parse_section_names(target, "Args") == list_parameters(target)


@pytest.mark.parametrize("function", FUNCTIONS, ids=format_test_id)
def test_docstring_has_returns_section_unless_function_returns_none(function):
    returns_value = inspect.signature(function).return_annotation is not None
    assert ("\nReturns:\n" in inspect.cleandoc(function.__doc__)) == returns_value


@pytest.mark.parametrize("cls", CLASSES, ids=format_test_id)
def test_class_documents_its_traits_fields_and_properties(cls):
    members = dict(list_public_members(cls))
    expected = {name for name, value in members.items() if isinstance(value, traitlets.TraitType)}
    if dataclasses.is_dataclass(cls):
        expected |= {field.name for field in dataclasses.fields(cls) if field.name[0] != "_"}
    undocumented_properties = [
        name
        for name, value in members.items()
        if isinstance(value, property | cached_property) and not value.__doc__
    ]

    assert cls.__doc__
    assert expected <= {*parse_section_names(cls, "Attributes"), *parse_section_names(cls, "Args")}
    assert undocumented_properties == []
