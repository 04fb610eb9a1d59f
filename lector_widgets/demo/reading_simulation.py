"""Simulated students: their traits, reading sessions, page events and scores."""

import numpy as np
import pandas as pd

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.demo.course_parameters import SECONDS_PER_DAY, CourseParameters

# The probability that a typical student opens a deck, by days since its lecture. The keys differ
# modulo 7, so that no student reads two decks at once.
_OPEN_RATES = {-2: 0.12, -1: 0.35, 0: 0.92, 1: 0.4, 2: 0.2, 3: 0.15, 11: 0.35}
_DEVICE_SHARES = {"pc": 0.72, "tablet": 0.16, "mobile": 0.12}
_INACTIVE_RATE = 0.015
_SHARE_WEIGHT, _AMOUNT_WEIGHT = 1.4, 0.45  # relative to noise of weight 1
_MEAN_SCORE, _SCORE_STD = 70, 14

OPERATIONS = ("OPEN", "NEXT", "PREV", "PAGE_JUMP", "ADD MARKER", "ADD MEMO", "CLOSE")
OPEN, NEXT, PREV, JUMP, MARKER, MEMO, CLOSE = range(len(OPERATIONS))
_MAX_DWELL_SECONDS = 900  # below the default timeout, so that all of it counts as reading time
_CLOSE_EVENT_RATE = 0.4  # the share of sessions that log their CLOSE


def draw_students(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return each student's traits. The numeric ones are independent and standard normal."""
    traits = ["focus", "diligence", "slowness", "marking"]
    students = pd.DataFrame(rng.standard_normal((count, len(traits))), columns=traits)
    students["device"] = rng.choice(list(_DEVICE_SHARES), count, p=list(_DEVICE_SHARES.values()))
    width = max(3, len(str(count)))
    students.insert(0, "student", [f"sim{number:0{width}}" for number in range(1, count + 1)])
    return students


def draw_sessions(
    course: CourseParameters, students: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Return a row per opening of a deck: student, deck, in_class, start and device."""
    days, base_rates = np.array(list(_OPEN_RATES)), np.array(list(_OPEN_RATES.values()))
    odds = base_rates / (1 - base_rates) * np.exp(0.9 * students[["diligence"]].to_numpy())
    probability = odds / (1 + odds) * (rng.random((len(students), 1)) >= _INACTIVE_RATE)
    is_opened = rng.random((len(students), len(course.materials), len(days))) < probability[:, None]
    student, deck, day = np.nonzero(is_opened)
    in_class = days[day] == 0
    arrival = rng.exponential(90, len(day)).clip(max=600) - 60
    home_start = days[day] * SECONDS_PER_DAY + rng.triangular(-2, 10, 12.5, len(day)) * 3600
    is_mobile = ~in_class & (rng.random(len(day)) < 0.2)
    start = course.lecture_starts[deck] + np.where(in_class, arrival, home_start).astype(int)
    device = np.where(is_mobile, "mobile", students["device"].to_numpy()[student])
    sessions = pd.DataFrame({"student": student, "deck": deck})
    return sessions.assign(in_class=in_class, start=start, device=device)


def draw_scores(
    key_share: FloatArray, seconds: FloatArray, effect: float, rng: np.random.Generator
) -> FloatArray:
    """Return scores from 0 to 100, given the key pages' share of reading time and its total."""
    signal = _SHARE_WEIGHT * standardize(key_share) + _AMOUNT_WEIGHT * standardize(seconds)
    scale = np.hypot(1, effect * np.hypot(_SHARE_WEIGHT, _AMOUNT_WEIGHT))
    ability = (effect * signal + rng.standard_normal(len(key_share))) / scale
    return np.asarray(_MEAN_SCORE + _SCORE_STD * ability).clip(0, 100).round()


def standardize(values: FloatArray) -> FloatArray:
    """Scale `values` to mean 0 and, unless they are constant, standard deviation 1."""
    return np.asarray((values - values.mean()) / (values.std() or 1))


def simulate_page_events(
    course: CourseParameters,
    students: pd.DataFrame,
    sessions: pd.DataFrame,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return events in time order: session, operation, row, time and the preceding seconds."""
    state = _SessionStates(course, students, sessions, rng)
    active = np.arange(len(sessions))
    zeros = np.zeros_like(active)
    steps = [np.stack([active, zeros + OPEN, state.row, state.time, zeros])]
    while len(active):
        steps.append(state.advance(active))
        active = active[steps[-1][1] != CLOSE]
    events = np.concatenate(steps, axis=1)
    events = events[:, (events[1] != CLOSE) | (rng.random(events.shape[1]) < _CLOSE_EVENT_RATE)]
    columns = ["session", "operation", "row", "time", "seconds"]
    return pd.DataFrame(events[:, np.argsort(events[3], kind="stable")].T, columns=columns)


class _SessionStates:
    """The current page and time of every session. All sessions advance in one vectorized step."""

    def __init__(
        self,
        course: CourseParameters,
        students: pd.DataFrame,
        sessions: pd.DataFrame,
        rng: np.random.Generator,
    ) -> None:
        self.course, self.rng = course, rng
        self.student, self.deck = sessions["student"].to_numpy(), sessions["deck"].to_numpy()
        self.in_class = sessions["in_class"].to_numpy()
        self.time = sessions["start"].to_numpy(copy=True)
        self.row = course.first_rows[self.deck]
        self.furthest_row = self.row.copy()
        self.slowness = np.exp(0.25 * students["slowness"].to_numpy())
        self.marking = np.exp(students["marking"].to_numpy())
        # Interest varies on all pages, so that the key pages are not the only ones with variance.
        page_effects = 0.35 * rng.standard_normal((len(students), len(course.page_numbers)))
        key_effects = 0.75 * students[["focus"]].to_numpy() * course.is_key_page
        self.interest = np.exp(page_effects + key_effects)

    def advance(self, active: IndexArray) -> IndexArray:
        """Simulate one event in each `active` session, and return the events as columns."""
        course, deck, row = self.course, self.deck[active], self.row[active]
        furthest, prerequisite = self.furthest_row[active], course.prerequisite_rows[row]
        operation = self._draw_operations(active)
        seconds = self._draw_dwell_times(active, operation)
        self.time[active] += seconds
        has_ended = self.in_class[active] & (self.time[active] > course.lecture_ends[deck])
        operation[has_ended | (operation == NEXT) & (row == course.last_rows[deck])] = CLOSE
        self.row[active] = np.select(
            [operation == NEXT, operation == PREV, operation == JUMP],
            [row + 1, row - 1, np.where(row < furthest, furthest, prerequisite)],
            row,
        )
        self.furthest_row[active] = np.maximum(furthest, self.row[active])
        return np.stack([active, operation, row, self.time[active], seconds])

    def _draw_operations(self, active: IndexArray) -> IndexArray:
        course, student, row = self.course, self.student[active], self.row[active]
        pages_behind, prerequisite = self.furthest_row[active] - row, course.prerequisite_rows[row]
        propensity = self.marking[student] * np.sqrt(self.interest[student, row])
        annotation_rate = propensity * course.reading_seconds[row] / 35
        can_look_up = (prerequisite < row) & (pages_behind == 0)
        lookup_rate = 0.12 * self.interest[student, prerequisite] * can_look_up
        weights: FloatArray = np.zeros((len(OPERATIONS), len(active)))
        weights[NEXT] = 1
        has_previous = row > course.first_rows[self.deck[active]]
        weights[PREV] = 0.09 * self.interest[student, row - 1] * has_previous
        weights[JUMP] = np.where(pages_behind > 1, 4, lookup_rate)
        weights[MARKER] = (0.04 * annotation_rate).clip(max=1)
        weights[MEMO] = (0.012 * annotation_rate).clip(max=0.3)
        weights[CLOSE] = np.where(self.in_class[active], 0.004, 0.04)
        bounds = weights.cumsum(axis=0)
        return np.asarray((bounds <= self.rng.random(len(active)) * bounds[-1]).sum(axis=0))

    def _draw_dwell_times(self, active: IndexArray, operation: IndexArray) -> IndexArray:
        course, student, row = self.course, self.student[active], self.row[active]
        seconds = course.reading_seconds[row] * self.slowness[student] * self.interest[student, row]
        seconds *= self.rng.lognormal(0, 0.5, len(active))
        # In class, a student turns the page after the lecturer, with a lag that grows with
        # interest. The probability of reading ahead instead falls with interest.
        lag = 0.8 * seconds + self.rng.exponential(8, len(active)) - 15
        reads_ahead = self.rng.random(len(active)) < 0.14 / self.interest[student, row]
        follows_lecturer = self.in_class[active] & (operation == NEXT) & ~reads_ahead
        wait_seconds = np.maximum(
            course.page_turn_times[row] + lag - self.time[active], seconds / 3
        )
        dwell_seconds: FloatArray = np.where(follows_lecturer, wait_seconds, seconds)
        return dwell_seconds.clip(1, _MAX_DWELL_SECONDS).astype(np.int64)
