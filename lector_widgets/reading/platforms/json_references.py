"""What one JSON record says about others: voiding, roles, entities, chapters and courses."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import polars as pl

from lector_widgets.errors import SettingError
from lector_widgets.formatting import format_count, format_names

NOT_A_LEARNER = "the actor has only staff roles"
OTHER_COURSE = "another course"
VOIDED = "a voided statement"

_ACTOR_COLUMNS = ("student", "site", "student_name", "is_learner")
_VIEW_COLUMNS = ("operation", "material", "name", "page")
_ACTION_COLUMNS = (*_VIEW_COLUMNS, "entity", "is_described", "chapter_id", "course", "voided_key")


@dataclass(frozen=True, eq=False)
class References:
    """The distinct actors and actions of some events. Those of a whole log resolve its events."""

    actors: pl.DataFrame
    actions: pl.DataFrame

    @classmethod
    def summarize(cls, events: pl.DataFrame) -> Self:
        """Return the references of a result of `StreamFormat.map_records`."""
        actors, actions = events.select(_ACTOR_COLUMNS), events.select(_ACTION_COLUMNS)
        return cls(actors.unique(maintain_order=True), actions.unique(maintain_order=True))

    @classmethod
    def combine(cls, parts: Iterable[Self]) -> Self:
        """Return the references of all of a log's blocks, given those of each."""
        actors, actions = zip(*((part.actors, part.actions) for part in parts), strict=True)
        return cls(*(pl.concat(frames).unique(maintain_order=True) for frames in (actors, actions)))

    def describe(self, course: str | None) -> list[str]:
        """Return notes on what `resolve` infers. Raise `SettingError` for an unknown `course`."""
        notes, courses = [], sorted(self.actions["course"].drop_nulls().unique())
        if course is not None and course not in courses:
            fix = f"Set course to one of {format_names(courses)}." if courses else "Leave it unset."
            raise SettingError(f"The log has no course {course!r}. {fix}", "course", courses)
        if course is None and len(courses) > 1:
            notes.append(f"The log has the courses {format_names(courses)}; set course to keep one")
        if book_count := self._rank_chapters()["material"].n_unique():
            books = format_count(book_count, "Book")
            notes.append(
                f"The viewed chapters of {books} are numbered as pages in order of creation"
            )
        if id_count := len(self._find_shared_ids()):
            ids = format_count(id_count, "student id")
            notes.append(f"Accounts on different sites share {ids}, and are kept apart as id@site")
        return notes

    def resolve(self, events: pl.DataFrame, course: str | None) -> pl.DataFrame:
        """Complete `events` with what other records state, and set the problems that follow."""
        if len(chapters := self._rank_chapters()):
            events = events.update(chapters, on=["material", "chapter_id"])
        if len(views := self.actions.filter("is_described", pl.col("entity").is_not_null())):
            # A view of an entity that is only an IRI is mapped as a view of the whole entity.
            views = views.filter(pl.col("operation").is_in(["OPEN", "VIEW"]))
            views = views.sort(pl.col("name").is_null(), maintain_order=True)
            views = views.unique("entity", keep="first").with_columns(is_described=False)
            keys = ("entity", "is_described")
            is_view = pl.col("operation").is_in(["OPEN", "VIEW"])
            resolved = events.update(views.select(*keys, *_VIEW_COLUMNS), on=keys)
            events = resolved.with_columns(
                operation=resolved["operation"].zip_with(
                    events.select(is_view.fill_null(False)).to_series(), events["operation"]
                )
            )
        person = pl.struct("student", "site")
        roles = self.actors.group_by("student", "site").agg(pl.col("is_learner").max())
        staff = roles.filter(~pl.col("is_learner")).select(person.hash()).to_series()
        conditions = {
            VOIDED: pl.col("record_key").is_in(self.actions["voided_key"].drop_nulls().implode()),
            OTHER_COURSE: pl.lit(False) if course is None else pl.col("course") != course,
            NOT_A_LEARNER: person.hash().is_in(staff.implode()),
        }
        problems = (
            pl.when(condition).then(pl.lit(problem, pl.Categorical))
            for problem, condition in conditions.items()
        )
        events = events.with_columns(problem=pl.coalesce("problem", *problems))
        if len(shared_ids := self._find_shared_ids()):
            qualified = pl.format("{}@{}", "student", "site").cast(pl.Categorical)
            is_shared = pl.col("student").is_in(shared_ids.implode()) & pl.col("site").is_not_null()
            events = events.with_columns(
                student=pl.when(is_shared).then(qualified).otherwise("student")
            )
        return events

    def _rank_chapters(self) -> pl.DataFrame:
        chapters = self.actions.select("material", "chapter_id").drop_nulls().unique()
        page = pl.col("chapter_id").rank("dense").over("material").cast(pl.Int32)
        return chapters.with_columns(page=page)

    def _find_shared_ids(self) -> pl.Series:
        """Return the ids of accounts on several sites, unless these all have one display name."""
        name = pl.col("student_name")
        has_one_name = (name.n_unique() == 1) & name.is_not_null().all()
        accounts = self.actors.drop_nulls(["student", "site"]).group_by("student")
        shared = accounts.agg(is_shared=(pl.col("site").n_unique() > 1) & ~has_one_name)
        return shared.filter("is_shared")["student"]
