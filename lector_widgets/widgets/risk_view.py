"""The widget that lists students by risk, with explanations and study plans."""

from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np
import pandas as pd

from lector_widgets.formatting import format_count
from lector_widgets.risk import Assessment
from lector_widgets.risk.features import TOPIC_KIND
from lector_widgets.slides import Slides
from lector_widgets.topics.topics import validate_topics
from lector_widgets.validation import validate_type
from lector_widgets.widgets.base import TypedTrait, get_public_traits
from lector_widgets.widgets.html_export import ExportedView, Request
from lector_widgets.widgets.preview import Preview, PreviewPlot, render_message
from lector_widgets.widgets.student_widget import StudentWidget

if TYPE_CHECKING:
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter

_MAX_FEATURES = 12  # in one student's explanation


class StudentRow(TypedDict):
    student: str
    risk: float
    at_risk: bool | None
    unlisted: bool
    inactive: bool


class RiskSummary(TypedDict):
    verdict: str
    notes: list[str]
    share: float
    students: list[StudentRow]


class FeatureContribution(TypedDict):
    kind: Literal["topic", "activity"]
    feature: str
    contribution: float
    standing: str


class RemainingFeatures(TypedDict):
    count: int
    contribution: float


class PlanStep(TypedDict):
    topic: str | None
    material: str
    page: int | None  # None for a material with no deck, whose name is then `title`
    title: str
    seconds: float | None  # None for a material with no logged pages
    typical_seconds: float | None
    why: str


class StudentResponse(TypedDict):
    parts: list[FeatureContribution]
    remainder: RemainingFeatures
    plan: list[PlanStep] | None


class RiskView(StudentWidget):
    """A widget that lists students by risk, with each one's explanation and study plan.

    If the model does not beat chance, no student id is sent to the browser.

    Args:
        assessment: The result of `assess_risk`.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        student: The displayed student's id, or None. It starts at the first in the list.
        selected: The ids of the students to list. An empty list means all. Risks are always
            computed from the whole class.

    Example:
        >>> view = lw.RiskView(lw.assess_risk(logs, topics, grades))
        >>> view.assessment.plan(view.student)
    """

    _bundle = "risk-view"

    _summary = TypedTrait[RiskSummary]().tag(sync=True)

    def __init__(self, assessment: Assessment, **traits: Any) -> None:
        self.assessment = validate_type(assessment, Assessment, "an assessment", "assess_risk")
        table = pd.concat(
            [assessment.table.assign(unlisted=False), assessment.unlisted.assign(unlisted=True)]
        )
        table["inactive"] = table.index.isin(assessment.inactive)
        summary: RiskSummary = {
            "verdict": assessment.verdict,
            "notes": assessment.notes,
            "share": assessment.share_at_risk,
            "students": _serialize_rows(table.rename_axis("student").reset_index()),
        }
        super().__init__(table.index.tolist(), _summary=summary, **traits)
        self._add_student_names(assessment._cohort.class_list.logs.student_names)
        if self.student is not None:
            self._preload_responses(["student", self.student])

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the view for `save_html`. The model is not refitted, so the risks are unchanged.

        Args:
            privacy: The report's pseudonyms and withheld decks.

        Returns:
            The traits and responses, by pseudonym.
        """
        features, topics = self.assessment._cohort.features, self.assessment.topics
        privacy.add_identifiers(features.index)
        privacy.redactor.register_labels(features.droplevel("kind", axis="columns"))
        slides = Slides({}) if topics is None else privacy.filter_slides(topics.slides)
        withheld_topics: set[str] = set()  # those that no retained deck mentions
        if topics is not None and len(slides.decks) < len(topics.slides.decks):
            withheld_topics = set(topics.candidates()).difference(
                *map(topics.candidates, slides.decks)
            )

        withheld_materials = self._find_withheld_materials(privacy, slides)

        rows = privacy.pseudonymize_students(self._student_ids)
        students = {
            name: self._summary["students"][row] | {"student": name} for name, row in rows.items()
        }
        traits = privacy.pseudonymize_traits(get_public_traits(self))
        # Equal risks are in id order, which the list and the default student must not reveal.
        group = traits["selected"] or list(rows)
        if group and traits["student"] == min(group, key=rows.__getitem__):
            risk = students[traits["student"]]["risk"]
            traits["student"] = next(name for name in group if students[name]["risk"] == risk)
        summary = self._summary | {
            "students": sorted(students.values(), key=lambda student: -student["risk"]),
            "verdict": privacy.redact_message(self._summary["verdict"]),
            "notes": [*map(privacy.redact_message, self._summary["notes"])],
        }

        def respond(request: Request) -> StudentResponse:
            response = self._handle_student(self._student_ids[rows[request[1]]])
            return _remove_withheld_content(response, withheld_materials, withheld_topics)

        requests = [["student", pseudonym] for pseudonym in rows]
        plan_slides = slides if self.assessment.has_plans and topics is not None else None
        export = self._create_export(requests, plan_slides, _summary=summary, **traits)
        return export._replace(respond=respond)

    def render_preview(self) -> Preview:
        """Render the static image that a saved notebook shows.

        Returns:
            A histogram of the risks, or a message if no student is listed.
        """
        risks = self.assessment.table["risk"]
        if risks.empty:
            return render_message("Risk: the model does not beat chance, so no student is listed.")
        counts, _ = np.histogram(risks, 20, (0, 1))
        title = (
            f"{format_count(len(risks), 'student')} by risk. The tallest bar is {counts.max():,}."
        )
        return PreviewPlot(title, ("0%", "Risk", "100%")).render_bars(counts / counts.max())

    def _find_withheld_materials(self, privacy: "PrivacyFilter", slides: Slides) -> set[str]:
        """Return the decks that `slides` lacks, and the materials whose names identify students."""
        logs, topics = self.assessment._cohort.class_list.logs, self.assessment.topics
        all_slides = Slides({}) if topics is None else topics.slides
        withheld = set(all_slides.decks).difference(slides.decks)
        if len(materials := self.assessment._cohort.opening_days.columns):
            privacy.add_log_identifiers(logs)
            names = logs.materials.set_index("material")["name"].fillna("")[materials].to_dict()
            privacy.rename_materials(names, all_slides, lambda ids: logs.openings(materials=ids))
            withheld |= set(privacy.material_ids).intersection(names)
        return withheld

    def _get_slides(self) -> Slides:
        return validate_topics(self.assessment.topics).slides

    def _handle_student(self, student: str) -> StudentResponse:
        contributions = self.assessment.explain(student)
        remaining = contributions["contribution"].iloc[_MAX_FEATURES:]
        plan = _serialize_rows(self.assessment.plan(student)) if self.assessment.has_plans else None
        return {
            "parts": _serialize_rows(contributions.head(_MAX_FEATURES)),
            "remainder": {"count": len(remaining), "contribution": float(remaining.sum())},
            "plan": plan,
        }


def _serialize_rows(table: pd.DataFrame) -> list[Any]:
    """Return a dict for each row, with None for NaN, which JSON cannot represent."""
    rows = np.where(table.notna(), table.to_numpy(object), np.array(None)).tolist()
    return [dict(zip(table.columns, row, strict=True)) for row in rows]


def _remove_withheld_content(
    response: StudentResponse, withheld_materials: set[str], withheld_topics: set[str]
) -> StudentResponse:
    """Drop the steps on `withheld_materials`, and move `withheld_topics` into the `remainder`."""
    retained, remaining, plan = [], response["remainder"].copy(), response["plan"]
    for part in response["parts"]:
        if part["kind"] == TOPIC_KIND and part["feature"] in withheld_topics:
            remaining["count"] += 1
            remaining["contribution"] += part["contribution"]
        else:
            retained.append(part)
    plan = plan and [step for step in plan if step["material"] not in withheld_materials]
    return {"parts": retained, "remainder": remaining, "plan": plan}
