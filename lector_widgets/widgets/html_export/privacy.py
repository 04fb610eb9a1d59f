"""The pseudonyms, redactions and withheld files that keep students' identities out of a report."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.reading.logs import list_all_students
from lector_widgets.slides import Deck, Slides
from lector_widgets.slides.deck_loader import format_page_ranges
from lector_widgets.slides.ocr import INSTALL_HINT
from lector_widgets.students.document_check import DocumentChecker
from lector_widgets.students.identifiers import (
    IdentifierIndex,
    compute_key,
    normalize_text,
)
from lector_widgets.students.pseudonyms import Pseudonyms, Redactor
from lector_widgets.topics import Topics
from lector_widgets.topics.extraction import drop_decks
from lector_widgets.widgets.html_export.deck_text import DeckText, read_deck_text

if TYPE_CHECKING:
    from lector_widgets.reading import Logs


class PrivacyFilter:
    """The pseudonyms, redactions and withheld files that all views of a report share.

    Every widget pseudonymizes through the `pseudonymize_` methods, which apply one rule: replace
    each id by its pseudonym and sort by it, so that the order reveals nothing either. With
    `name_students`, each id is its own pseudonym and nothing is redacted or withheld.

    Attributes:
        withheld_files: Each deck or text that is left out, by material, with a description.
        material_ids: The new id of each logged material whose own id is not shown.
    """

    def __init__(self, *, name_students: bool) -> None:
        self.name_students = name_students
        self.withheld_files: dict[str, str] = {}
        self.material_ids: dict[str, str] = {}
        self._material_names: dict[str, str] = {}
        self._withheld_keys: set[str] = set()
        self._ids: set[str] = set()
        self._names: set[str] = set()
        self._deck_texts: dict[tuple[object, ...], DeckText] = {}
        self._scanned_decks: set[tuple[object, ...]] = set()
        self.redactor = Redactor(IdentifierIndex())
        self._checker = DocumentChecker(self.redactor.identifiers)
        self.pseudonyms = Pseudonyms([], name_students=name_students)

    def add_identifiers(self, ids: Iterable[str], names: Iterable[str] = ()) -> None:
        """Add identifiers that the report must not contain."""
        previous_count = len(self._ids) + len(self._names)
        self._ids.update(ids)
        self._names.update(names)
        if not self.name_students and len(self._ids) + len(self._names) > previous_count:
            self.redactor.identifiers = IdentifierIndex(self._ids, self._names)
            self._checker = DocumentChecker(self.redactor.identifiers)
            self._scanned_decks.clear()

    def add_log_identifiers(self, logs: "Logs | None") -> None:
        """Add the ids and names in a log, including those that its selection omits."""
        if logs is not None:
            self.add_identifiers(list_all_students(logs), logs.student_names)

    def assign_pseudonyms(self, students: set[str]) -> None:
        """Draw a random pseudonym for each student in the report's views."""
        self.add_identifiers(students)
        self.pseudonyms = Pseudonyms(students, name_students=self.name_students)

    def pseudonymize_students(self, student_ids: Iterable[str]) -> dict[str, int]:
        """Return the sorted pseudonyms of `student_ids`, each with its student's index there."""
        return dict(
            sorted((self.pseudonyms[student], row) for row, student in enumerate(student_ids))
        )

    def pseudonymize_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Pseudonymize the `student` column. Rows of students with no pseudonym are dropped."""
        return self.pseudonyms.rename_table(table)

    def pseudonymize_logs(self, logs: "Logs", slides: Slides) -> "Logs":
        """Return `logs` with pseudonyms, and new ids for materials that identify students."""
        self.add_identifiers((), logs.student_names)
        names = logs.materials.set_index("material")["name"].fillna("").to_dict()
        new_ids = self.rename_materials(
            names, slides, lambda ids: logs.select(materials=ids).events
        )
        return self.pseudonyms.rename_logs(logs.rename(new_ids) if new_ids else logs)

    def pseudonymize_traits(self, traits: Mapping[str, Any]) -> dict[str, Any]:
        """Return a widget's public traits with pseudonyms, and without a withheld `material`."""
        result = dict(traits)
        if traits.get("student") is not None:
            result["student"] = self.pseudonyms[traits["student"]]
        for name in traits.keys() & {"selected", "selection"}:
            result[name] = list(self.pseudonymize_students(traits[name]))
        if traits.get("material") in {*self.material_ids, *self.withheld_files}:
            result["material"] = self.material_ids.get(traits["material"])
        return result

    def find_withheld_decks(self, slides: Slides) -> set[str]:
        """Return the materials of the decks that identify students."""
        if not self.redactor.identifiers:
            return set()
        for material, deck in slides.decks.items():
            key = _get_deck_key(deck)
            if key not in self._deck_texts:
                self._deck_texts[key] = read_deck_text(deck)
            if key not in self._scanned_decks:
                self._scanned_decks.add(key)
                file_name = deck.path.name if deck.path else material
                self.check_document(material, self._deck_texts[key].pages, file_name)
        return slides.decks.keys() & self.withheld_files.keys()

    def check_document(self, material: str, pages: list[str], file_name: str) -> None:
        """Add a document to `withheld_files` if its name or text identifies students."""
        if self.redactor.identifiers and (reason := self._checker.find_violation(material, pages)):
            self.withheld_files[material] = f"{file_name} ({reason})"
            self._withheld_keys |= {compute_key(material), compute_key(file_name)}

    def filter_slides(self, slides: Slides) -> Slides:
        """Return `slides` without the decks that identify students."""
        withheld = self.find_withheld_decks(slides)
        return Slides({name: deck for name, deck in slides.decks.items() if name not in withheld})

    def filter_topics(self, topics: Topics) -> Topics:
        """Return `topics`, extracted again if any of their decks identifies students."""
        withheld = self.find_withheld_decks(topics.slides)
        if len(withheld) == len(topics.slides.decks):
            raise InputError("Every deck identifies students, so none can be shown.")
        if not withheld:
            return topics
        from lector_widgets.review import read_review
        from lector_widgets.review.apply_decisions import ReviewedScoreMatrix

        filtered = drop_decks(topics, withheld)
        if not isinstance(topics.scored, ReviewedScoreMatrix):
            return filtered
        with warnings.catch_warnings(action="ignore", category=InputWarning):  # of withheld slides
            return read_review(sorted(topics.scored.review_paths)).apply(filtered)

    def is_image_allowed(self, deck: Deck, page: int) -> bool:
        """Return whether the image of a page passed the check for identifiers."""
        if not self.redactor.identifiers:
            return True
        text = self._deck_texts.get(_get_deck_key(deck))
        if text is None or deck.material in self.withheld_files:
            return False
        return page not in text.unchecked_pages

    def rename_materials(
        self,
        names: Mapping[Any, str],
        slides: Slides,
        get_events: Callable[[list[str]], pd.DataFrame],
    ) -> dict[str, str]:
        """Return new ids for those materials, among the keys of `names`, that need one.

        `get_events` returns the student and material of each event in some materials.
        """
        identifiers, safe_decks = self.redactor.identifiers, self.filter_slides(slides).decks
        candidates = []
        for material, name in names.items():
            if material in safe_decks or material in self.material_ids:
                continue
            if self._withheld_keys & {compute_key(material), compute_key(name)}:
                self.material_ids[material] = tag = self.redactor.get_tag(material)
                self._material_names[tag] = tag
            elif any(identifiers.find_all(normalize_text(f"{material}\n{name}"))):
                candidates.append(material)
        owners = _find_owners(get_events(candidates)) if candidates else {}
        for material in candidates:
            new_id, new_name = (
                self.redactor.redact_owned_label(label, owners[material])
                if material in owners
                else self.redactor.redact_text(label)
                for label in (material, names[material])
            )
            self.material_ids[material] = new_id
            self._material_names[new_id] = new_name or new_id
        return {old: new for old in names if (new := self.material_ids.get(old, old)) != old}

    def relabel_materials(self, labels: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Redact the names in pairs of a renamed material's id and its name."""
        return [(material, self._material_names.get(material, name)) for material, name in labels]

    def redact_message(self, message: str) -> str:
        """Redact a note or verdict, which may quote ids and materials."""
        for material in self.withheld_files:
            message = message.replace(repr(material), self.redactor.get_tag(material))
        for material, new_id in self.material_ids.items():
            message = message.replace(repr(material), repr(new_id))
        return self.redactor.redact_message(message)

    def warn_omissions(self) -> None:
        """Warn about the withheld files and images, by name."""
        if self.withheld_files:
            message = (
                "Left out of the report, because they identify students: "
                f"{'; '.join(self.withheld_files.values())}. To include one, remove the ids and "
                "names from it, or save a report that names students."
            )
            warnings.warn(message, InputWarning, stacklevel=4)
        unchecked = {
            f"{material} ({format_page_ranges(sorted(text.unchecked_pages))})": None
            for (material, *_), text in self._deck_texts.items()
            if text.unchecked_pages and material not in self.withheld_files
        }
        if unchecked:
            message = (
                "The report omits the pictures that could not be checked for students' ids: "
                f"{'; '.join(unchecked)}. Checking them needs OCR ({INSTALL_HINT}), and an image "
                "in a common format."
            )
            warnings.warn(message, InputWarning, stacklevel=4)


def _get_deck_key(deck: Deck) -> tuple[object, ...]:
    """Identify a deck's content, which a course without some decks may have read again."""
    return deck.material, deck.path, deck.digest or id(deck)


def _find_owners(events: pd.DataFrame) -> dict[Any, str]:
    """Return, by material, the student who made more than half of its events."""
    counts = events[["material", "student"]].astype(str).value_counts()
    fractions = counts / counts.groupby(level="material").transform("sum")
    return dict(fractions.index[fractions > 0.5].tolist())
