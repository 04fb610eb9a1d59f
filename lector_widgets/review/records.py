"""The records of a review file, and the normalization of the terms in them.

Each record is an independent JSON line, so that files can be concatenated.
"""

import functools
import hashlib
import json
import re
import unicodedata
import uuid
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, model_validator

from lector_widgets.errors import InputError
from lector_widgets.slides import Slides
from lector_widgets.topics.text.mentions import compute_topic_key
from lector_widgets.topics.text.tokenization import split_lines

FORMAT_VERSION = 1

Action = Literal["accept", "reject", "rename", "merge", "add", "withdraw"]
PageNumber = Annotated[int, Field(ge=0, lt=2**31)]
NonEmptyText = Annotated[str, Field(min_length=1)]


class RecordHeader(BaseModel):
    """The field with which a record starts in every format version."""

    lector_review: int


class _BaseRecord(RecordHeader):
    lector_review: int = FORMAT_VERSION
    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:16])


class DeckSnapshot(_BaseRecord):
    """A deck's text at review time, which is used to match its slides after it is edited."""

    kind: Literal["deck"] = "deck"
    material: str
    texts: dict[PageNumber, str]  # by page
    beside: list[str]  # the ids of the course's other decks, which cannot be renames of this one


class _ReviewerEvent(_BaseRecord):
    """A timestamped action by a reviewer."""

    time: AwareDatetime
    reviewer: NonEmptyText


class Undo(_ReviewerEvent):
    """Reverts the step whose id is `step`."""

    kind: Literal["undo"] = "undo"
    step: str


class Step(_ReviewerEvent):
    """One undoable action on one page of the snapshot whose id is `deck`."""

    deck: str
    material: str
    page: PageNumber
    title: str


class Decision(BaseModel):
    """An action on one term. `withdraw` reverts an `add`."""

    action: Action
    term: NonEmptyText
    to: NonEmptyText | None = None
    everywhere: bool = False

    @model_validator(mode="after")
    def _validate_target(self) -> Self:
        if (self.to is not None) != (self.action in ("rename", "merge")):
            raise ValueError("`to` is required for a rename or a merge, and invalid otherwise")
        return self


class DecisionStep(Step):
    """Decisions on a slide's terms. With no decisions, it marks the slide as visited."""

    kind: Literal["ruling"] = "ruling"
    decisions: list[Decision]


class Ballot(Step):
    """A reviewer's picks so far among the terms that two methods proposed for a slide."""

    kind: Literal["ballot"] = "ballot"
    proposals: Annotated[dict[str, list[str]], Field(min_length=2, max_length=2)]
    limit: Annotated[int, Field(ge=1)]
    picked: list[str]
    finished: bool

    @property
    def pool(self) -> list[str]:
        """The distinct proposed terms."""
        return pool_proposals(self.proposals)


Record = DeckSnapshot | DecisionStep | Ballot | Undo
RECORD_ADAPTER: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])


def pool_proposals(proposals: dict[str, list[str]]) -> list[str]:
    """Return the distinct terms of all methods, sorted so that the order hides their source."""
    return sorted({term for terms in proposals.values() for term in terms})


def create_snapshots(slides: Slides) -> list[DeckSnapshot]:
    """Return a snapshot of each deck. Its id is a hash of the deck's name and text."""
    texts = {name: {s.page: s.text for s in deck.slides} for name, deck in slides.decks.items()}
    names = {compute_digest(name, pages): name for name, pages in texts.items()}
    return [
        DeckSnapshot(id=key, material=name, texts=texts[name], beside=sorted(names.keys() - {key}))
        for key, name in names.items()
    ]


def compute_digest(*values: object) -> str:
    """Return a short, machine-independent hash of JSON-serializable `values`."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


MAX_TERM_LENGTH = 100

_WORD_BOUNDARY = "(?:(?<![a-z])|(?![a-z]))"


def normalize_term(term: str) -> str:
    """Return `term` in NFKC form with its whitespace collapsed, or raise `InputError`."""
    term = " ".join(unicodedata.normalize("NFKC", term).split())
    if not (0 < len(term) <= MAX_TERM_LENGTH and term.isprintable()):
        raise InputError(f"A term must have 1 to {MAX_TERM_LENGTH} visible characters. Retype it.")
    return term


@functools.lru_cache(maxsize=2**16)
def compute_term_key(term: str) -> str:
    """Return the key that `term` shares with its variants, or `term` if it has only symbols."""
    return compute_topic_key(term) or term


def find_term_spans(term: str, text: str) -> list[tuple[int, int]]:
    """Return the (start, end) offsets of each occurrence of `term`, or an inflection, in `text`."""
    lemmas = [word.lemma for line in split_lines(term) for word in line.words]
    spans = [
        (line.offset + ngram[0].start, line.offset + ngram[-1].end)
        for line in split_lines(text)
        for ngram in (line.words[i : i + len(lemmas)] for i in range(len(line.words)))
        if ngram and [word.lemma for word in ngram] == lemmas
    ]
    # A Japanese term may be tokenized differently on its own than in a sentence.
    literal = re.compile(f"{_WORD_BOUNDARY}{re.escape(term)}{_WORD_BOUNDARY}", re.IGNORECASE)
    return spans or [match.span() for match in literal.finditer(text)]
