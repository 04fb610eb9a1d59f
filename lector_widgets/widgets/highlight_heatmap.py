"""The widget that shades a text or deck by what students highlighted."""

from contextlib import closing
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
import traitlets
from numpy.typing import NDArray

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.highlights.highlights import Highlights, validate_highlights
from lector_widgets.highlights.scores import compute_section_scores
from lector_widgets.highlights.sections import Section
from lector_widgets.slides import Slides
from lector_widgets.slides.rendering import compute_span_boxes
from lector_widgets.tables import Source
from lector_widgets.validation import make_id_mismatch_error, validate_type
from lector_widgets.widgets.base import ViewWidget, get_public_traits, set_valid_traits
from lector_widgets.widgets.html_export import ExportedView, Request, list_slide_requests
from lector_widgets.widgets.preview import Preview, PreviewPlot
from lector_widgets.widgets.slide_widget import Box, ImageResponse, serialize_image
from lector_widgets.widgets.trait_validation import validate_selection, validate_trait_choice

if TYPE_CHECKING:
    from lector_widgets.highlights.signal import Signal
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter


class SectionSlide(TypedDict):
    page: int
    aspect: float
    start: int


class SectionResponse(TypedDict):
    text: str
    words: bytes
    students: bytes
    scores: bytes
    runs: bytes
    slides: list[SectionSlide]


class PatternResponse(TypedDict):
    rows: bytes


class WeightsResponse(TypedDict):
    weights: bytes
    beats_chance: bool


class SlideResponse(ImageResponse):
    boxes: list[tuple[int, Box]]  # by word index


class HighlightHeatmap(ViewWidget):
    """A widget that shades text or slides by highlights, above a heatmap of students × words.

    Args:
        highlights: The result of `read_highlights`.
        scores: A file or DataFrame with `student`, `section` and `score`.
        signal: The result of `highlight_signal`, for the word weights and, if `scores` is None, the
            scores. By default it is fitted when first needed.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        section: The name of the displayed section. Changing it clears `span`.
        mode: The shading, `"share"` (default) of highlighters, `"contrast"` of high and low
            scorers, `"weight"` in the score model, or the selected `"students"`. `"contrast"` and
            `"weight"` need scores.
        sort: The row order, `"score"` (default with scores), `"amount"` (default without),
            `"pattern"` or `"student"`.
        view: `"slides"` (default) or `"text"`, for a section that is a deck.
        selected: The selected student ids.
        span: The selected passage as `(start, end)` offsets in the section's text, or None.

    Example:
        >>> heatmap = lw.HighlightHeatmap(highlights, scores, mode="contrast")
        >>> heatmap.selected_text, heatmap.selection  # the selected passage
    """

    _bundle = "highlight-heatmap"

    section = traitlets.CUnicode(help="Displayed section.").tag(sync=True)
    mode = traitlets.Enum(["share", "contrast", "weight", "students"], "share").tag(sync=True)
    sort = traitlets.Enum(["score", "pattern", "amount", "student"], "amount").tag(sync=True)
    view = traitlets.Enum(["slides", "text"], "slides", help="Deck display.").tag(sync=True)
    selected = traitlets.List(traitlets.CUnicode(), help="Selected student ids.").tag(sync=True)
    span = traitlets.Tuple(
        traitlets.CInt(),
        traitlets.CInt(),
        default_value=None,
        allow_none=True,
        help="Selected passage, as offsets into the section's text.",
    ).tag(sync=True)
    _students = traitlets.List[str]().tag(sync=True)
    _sections = traitlets.List[str]().tag(sync=True)
    _has_scores = traitlets.Bool().tag(sync=True)

    def __init__(
        self,
        highlights: Highlights,
        scores: Source | None = None,
        signal: "Signal | None" = None,
        **traits: Any,
    ) -> None:
        self.highlights = validate_highlights(highlights)
        if not highlights.sections:
            raise InputError(
                "These highlights have no section to show. Add the decks that they refer to. "
                "In Python, pass text= or slides=."
            )
        self._student_index, self._signal = pd.Index(highlights.students), signal
        if signal is not None:
            from lector_widgets.highlights.signal import Signal

            validate_type(signal, Signal, "a signal", "highlight_signal")
            if scores is None:
                scores = signal.predictions[["student", "section", "score"]]
        self._scores = None if scores is None else _read_section_scores(scores, highlights)
        highlighted_sections = set(highlights.table["section"].unique())
        section = min(highlights.sections, key=lambda name: name not in highlighted_sections)
        span = traits.pop("span", None)  # set last, since setting `section` clears it
        super().__init__(
            _students=self._student_index.tolist(),
            _sections=list(highlights.sections),
            _has_scores=scores is not None,
            **{"section": section, "sort": "amount" if scores is None else "score"} | traits,
        )
        self.span = span
        self._preload_responses(["section", self.section])

    @property
    def selected_text(self) -> str:
        """The text of `span`, or an empty string."""
        return self.highlights.section(self.section).text[slice(*self.span or (0, 0))]

    @property
    def selection(self) -> pd.DataFrame:
        """The highlights of the `selected` students that overlap `span`.

        An empty `selected` or `span` does not filter. The columns are those of `Highlights.table`,
        `text` and, with scores, `score`.
        """
        table, text = self.highlights.table, self.highlights.section(self.section).text
        span_start, span_end = self.span or (0, len(text))
        rows = table[table["section"] == self.section]
        rows = rows[rows["start"].clip(lower=span_start) < rows["end"].clip(upper=span_end)]
        if self.selected:
            rows = rows[rows["student"].isin(self.selected)]
        quotes = [text[start:end] for start, end in zip(rows["start"], rows["end"], strict=True)]
        rows = rows.assign(text=pd.array(quotes, "str")).reset_index(drop=True)
        if self._scores is None:
            return rows
        return rows.assign(score=self._get_scores(self.section, pd.Index(rows["student"])))

    def get_student_ids(self) -> list[str]:
        """List the students that an export must pseudonymize.

        Returns:
            The ids in `highlights`.
        """
        return list(self._students)

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the view for `save_html`.

        Args:
            privacy: The report's pseudonyms and withheld texts.

        Returns:
            The traits and responses of a copy with pseudonymized highlights and scores.
        """
        privacy.add_identifiers([] if self._scores is None else self._scores["student"].unique())
        sections = _filter_sections(self.highlights.sections, privacy)
        table = privacy.pseudonymize_table(self.highlights.select(sections=sections).table)
        pseudonyms = list(privacy.pseudonymize_students(self._students))
        scores = None if self._scores is None else privacy.pseudonymize_table(self._scores)
        if scores is not None and not scores["section"].isin(table["section"]).any():
            scores = None  # only withheld sections have both scores and highlights
        slides = Slides({name: section.deck for name, section in sections.items() if section.deck})
        request_names = ["section", "row_order", *([] if scores is None else ["weights"])]
        requests = [[name, section] for name in request_names for section in sections]
        highlights = Highlights(sections, table, students=pseudonyms)
        with closing(HighlightHeatmap(highlights, scores)) as copy:
            set_valid_traits(copy, privacy.pseudonymize_traits(get_public_traits(self)))
            export = copy._create_export(requests + list_slide_requests("slide", slides), slides)

        def respond(request: Request) -> Any:
            # Weights are by word. The copy would refit them on other folds, with other results.
            return (self if request[0] == "weights" else copy)._dispatch_request(request)

        return export._replace(respond=respond)

    def render_preview(self) -> Preview:
        """Render the static image that a saved notebook shows.

        Returns:
            A heatmap of students × words in `section`, or None if it is empty.
        """
        matrix = self.highlights.matrix(self.section).to_numpy()
        if not matrix.size:
            return None
        title = f"Highlights of {format_count(len(matrix), 'student')}, a row each"
        return PreviewPlot(title, ("1", "Word", f"{matrix.shape[1]:,}")).render_heatmap(matrix)

    @traitlets.validate("section")
    def _validate_section(self, proposal: Any) -> str | None:
        return validate_trait_choice("section", proposal.value, self.highlights.sections)

    @traitlets.validate("selected")
    def _validate_selected(self, proposal: Any) -> list[str]:
        return validate_selection(proposal.value, self._student_index)

    @traitlets.validate("mode", "sort")
    def _validate_score_option(self, proposal: Any) -> Any:
        if self._scores is None and proposal.value in ("contrast", "weight", "score"):
            name = proposal.trait.name
            raise traitlets.TraitError(f"{name}={proposal.value!r} needs scores. Pass scores=.")
        return proposal.value

    @traitlets.validate("span")
    def _validate_span(self, proposal: Any) -> Any:
        length = len(self.highlights.section(self.section).text)
        if proposal.value and not 0 <= proposal.value[0] < proposal.value[1] <= length:
            raise traitlets.TraitError(
                f"span={proposal.value} is not a passage of section {self.section!r}. "
                f"Pass (start, end) with 0 ≤ start < end ≤ {length}, or None."
            )
        return proposal.value

    @traitlets.observe("section")
    def _clear_span(self, _change: object) -> None:
        self.set_trait("span", None)

    def _get_scores(self, section: str, students: pd.Index) -> NDArray[np.float64]:
        if self._scores is None:
            return np.full(len(students), np.nan)
        rows = self._scores[self._scores["section"] == section]
        return rows.set_index("student")["score"].reindex(students).to_numpy(float)

    def _handle_section(self, name: str) -> SectionResponse:
        section, matrix = self.highlights.section(name), self.highlights.matrix(name)
        slides = zip(section.deck.slides if section.deck else [], section.slide_starts, strict=True)
        return {
            "text": section.text,
            "words": section.words.astype(np.uint32).tobytes(),
            "students": self._student_index.get_indexer(matrix.index).astype(np.uint32).tobytes(),
            "scores": self._get_scores(name, matrix.index).tobytes(),
            "runs": find_highlight_runs(matrix).tobytes(),
            "slides": [
                {"page": slide.page, "aspect": slide.aspect, "start": int(start)}
                for slide, start in slides
            ],
        }

    def _handle_row_order(self, name: str) -> PatternResponse:
        from lector_widgets.highlights.groups import order_by_similarity

        matrix = self.highlights.matrix(name)
        rows = matrix.index.get_indexer(pd.Index(order_by_similarity(matrix)))
        return {"rows": rows.astype(np.uint32).tobytes()}

    def _handle_weights(self, name: str) -> WeightsResponse:
        from lector_widgets.highlights.signal import highlight_signal

        if self._scores is None:
            raise InputError("Weights need quiz scores. In Python, pass scores=.")
        if self._signal is None:
            self._signal = highlight_signal(self.highlights, self._scores)
        weights = self._signal.weights(name)
        if len(weights) != len(self.highlights.section(name).words):
            raise InputError(f"The signal was fitted to another text of {name!r}. Fit it again.")
        return {
            "weights": weights.to_numpy(np.float32).tobytes(),
            "beats_chance": bool(self._signal.beats_chance(name)),
        }

    def _handle_slide(self, name: str, page: int) -> SlideResponse:
        section = self.highlights.section(name)
        if section.deck is None:
            raise InputError(f"The section {name!r} has no slides.")
        image = Slides({name: section.deck}).picture(name, page, wait=False)
        slide_index = [slide.page for slide in section.deck.slides].index(page)
        spans = section.words - section.slide_starts[slide_index]
        words = np.flatnonzero((spans[:, 0] >= 0) & (spans[:, 0] < len(image.boxes))).tolist()
        boxes = [(word, box) for word in words for box in compute_span_boxes(image, *spans[word])]
        return {**serialize_image(image), "boxes": boxes}


def find_highlight_runs(matrix: pd.DataFrame) -> NDArray[np.uint32]:
    """Return `(row, start, stop)` for each run of consecutive highlighted words."""
    rows, edges = np.diff(matrix.to_numpy(), prepend=False, append=False).nonzero()
    return np.column_stack([rows[::2], edges[::2], edges[1::2]]).astype(np.uint32)


def _read_section_scores(source: Source, highlights: Highlights) -> pd.DataFrame:
    """Return mean scores, which must share a student and a section with `highlights`."""
    scores = compute_section_scores(source, highlights.students, highlights.sections)
    for column in ("student", "section"):
        highlight_ids, score_ids = highlights.table[column].unique(), scores[column].unique()
        if set(highlight_ids).isdisjoint(score_ids):
            cause = f"No scored {column} has highlights"
            raise make_id_mismatch_error(
                "scores", score_ids, "highlights", highlight_ids, id_type=column, cause=cause
            )
    return scores


def _filter_sections(sections: dict[str, Section], privacy: "PrivacyFilter") -> dict[str, Section]:
    """Return the sections whose name and text identify no student."""
    for name, section in sections.items():
        if section.deck:
            privacy.find_withheld_decks(Slides({name: section.deck}))
        else:
            privacy.check_document(name, [section.text], name)
    retained = {name: sections[name] for name in sections if name not in privacy.withheld_files}
    if not retained:
        raise InputError("Every highlighted text identifies students, so none can be shown.")
    return retained
