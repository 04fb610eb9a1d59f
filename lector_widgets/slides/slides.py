"""`Slides`, the collection of a course's decks."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.slides.model import Deck, Picture

if TYPE_CHECKING:
    import pandas as pd

_MAX_HTML_ROWS = 20


class Problem(NamedTuple):
    """A file, or part of one, that was not read. `cause` includes the fix."""

    file: str
    cause: str


def make_unknown_material_error(material: str, names: Iterable[str]) -> InputError:
    """Return the error for a `material` that is not among the material `names`."""
    return InputError(f"There is no material {material!r}. The slides have {format_names(names)}.")


class Slides:
    """A collection of decks, as returned by `read_slides`.

    Args:
        decks: Decks by material name.
        problems: A (file, cause) record for each file, or part of one, that was not read.
        copies: A mapping from each omitted duplicate's name to the name of the retained deck.

    Attributes:
        decks: Decks by material name. Each has `slides` and `hidden_slides`.
        copies: The retained deck's name, by the name of each omitted duplicate.

    Example:
        >>> slides = read_slides("decks/")
        >>> slides.table.head()
        >>> slides.decks["week1"].slides[0].title
    """

    def __init__(
        self,
        decks: Mapping[str, Deck],
        problems: Iterable[Problem] = (),
        copies: Mapping[str, str] | None = None,
    ) -> None:
        self.decks = dict(decks)
        self.copies = {copy: name for copy, name in (copies or {}).items() if name in decks}
        self._problems = list(problems)

    @property
    def table(self) -> "pd.DataFrame":
        """A row per slide, with `material`, `page`, `title` and `body`.

        If any deck is a transcript, `start` and `end` follow, in seconds. They are NaN in other
        decks.
        """
        import pandas as pd

        rows = [
            (material, slide.page, slide.title, slide.body, slide.start, slide.end)
            for material, deck in self.decks.items()
            for slide in deck.slides
        ]
        table = pd.DataFrame(rows, columns=["material", "page", "title", "body", "start", "end"])
        if any(deck.is_timed for deck in self.decks.values()):
            return table.astype({"start": float, "end": float})
        return table.drop(columns=["start", "end"])

    @property
    def problems(self) -> "pd.DataFrame":
        """A row per file, or part of one, that was not read, with `file` and `cause`."""
        import pandas as pd

        return pd.DataFrame(self._problems, columns=list(Problem._fields))

    def group_problems(self) -> tuple[dict[str, str], dict[str, str]]:
        """Group the causes in `problems` by file.

        Returns:
            Two dicts of causes by file path, for the skipped files and for the files that were
            read.
        """
        deck_paths = {str(deck.path) for deck in self.decks.values()}
        skipped: dict[str, str] = {}
        notes: dict[str, str] = {}
        for file, cause in self._problems:
            causes = notes if file in deck_paths else skipped
            causes[file] = f"{causes.get(file, '')} {cause}".strip()
        return skipped, notes

    def picture(self, material: str, page: int, width: int = 1280, wait: bool = True) -> Picture:
        """Render a slide as an image.

        Args:
            material: The deck's name.
            page: The page number, from 1.
            width: The requested width in pixels.
            wait: Whether to wait for LibreOffice to convert a PPTX. If False, an approximate
                rendering may be returned.

        Returns:
            A `Picture` with the encoded image as `data`, its `mime` type, its `aspect` ratio, the
            characters' `boxes`, and `final`, which is False while the conversion is running.

        Raises:
            InputError: If the slide does not exist, or its file has changed since it was read.
        """
        from lector_widgets.slides.rendering import render_slide

        material = self.copies.get(material, material)
        if material not in self.decks:
            raise make_unknown_material_error(material, self.decks)
        return render_slide(self.decks[material], page, width, wait)

    def __len__(self) -> int:
        return sum(len(deck.slides) for deck in self.decks.values())

    def __repr__(self) -> str:
        return f"<Slides: {self._format_summary()}>"

    def _repr_html_(self) -> str:
        import pandas as pd

        from lector_widgets.result_html import render_titled_html

        rows = [
            (material, len(deck.slides), next((s.title for s in deck.slides if s.title), ""))
            for material, deck in self.decks.items()
        ]
        if len(rows) > _MAX_HTML_ROWS:
            rows[_MAX_HTML_ROWS:] = [("…", sum(count for _, count, _ in rows[_MAX_HTML_ROWS:]), "")]
        html = pd.DataFrame(rows, columns=["material", "slides", "first title"]).to_html(
            index=False
        )
        causes = [problem.cause for problem in self._problems[:_MAX_HTML_ROWS]]
        return render_titled_html(self._format_summary(), html, causes, has_text_column=True)

    def _format_summary(self) -> str:
        summary = f"{format_count(len(self), 'slide')} in {format_count(len(self.decks), 'deck')}"
        if self._problems:
            summary += f", {format_count(len(self._problems), 'problem')} (see .problems)"
        return summary
