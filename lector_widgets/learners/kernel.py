"""TrueLearn's compiled prediction and update loop, with its skill and ensemble equations.

`beliefs` has a row per student and topic. `rows` holds the row indices of one event's topics, of
which the first `size` are used. `records` has a row per student.
"""

import math
from typing import TypeAlias

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.learners import settings
from lector_widgets.learners.jit import jit_compile
from lector_widgets.learners.settings import KernelParams, SkillParams

# The columns of `results` and of `context`, which have a row per event.
PROBABILITY, INTEREST_SCORE, _NOVELTY_SCORE, _DEPTH_GAP, RESULT_WIDTH = range(5)
_TIME, _LABEL, POPULATION, CONTEXT_WIDTH = range(4)
NOT_OPENED = -1.0  # the label of a whole material that was not opened, which changes no belief

# The columns of `beliefs`. Each mean is followed by its variance.
INTEREST_MEAN, KNOWLEDGE_MEAN, _TOPIC_TIME, TOPIC_EVENT_COUNT, BELIEF_WIDTH = 0, 2, 4, 5, 6
_CONTENT_VARIANCE = 1e-9
_SECONDS_PER_DAY = 86400.0

_Inputs: TypeAlias = tuple[float, float, float, float]  # novelty, interest, 1, population

# The columns of `records`. Each ensemble input has a weight and a variance.
_EVENT_COUNT, _ENGAGED_COUNT, LAST_TIME, WEIGHTS, VARIANCES, RECORD_WIDTH = 0, 1, 2, 3, 7, 11
_THRESHOLD = 0.5
_MIN_INPUT = 1e-4
_WEIGHT_DRAW_MARGIN = 2.5e-9

_TAIL_CUTOFF = -25.0  # below this z, the density and the tail probability are close to underflow
_MIN_DRAW_MARGIN = 1e-5  # below this margin, cancellation error exceeds the error of the limit


@jit_compile
def process_events(
    params: KernelParams, records: FloatArray, beliefs: FloatArray, students: IndexArray,
    belief_rows: IndexArray, coverage: FloatArray, context: FloatArray, update: bool,
    results: FloatArray, trace: FloatArray,
) -> None:  # fmt: skip
    """Predict each event and then, if `update` is True, learn from its label.

    `belief_rows` holds each event's row indices into `beliefs`, padded with -1. Unless `trace` is
    empty, it receives the beliefs after each event.
    """
    for event in range(len(students)):
        record, rows = records[students[event]], belief_rows[event]
        size, depth = 0, 0.0
        while size < len(rows) and rows[size] >= 0:
            if size < params.knowledge.topic_count:
                depth += coverage[event, size]
            size += 1
        interest_size = min(size, params.interest.topic_count)
        knowledge_size = min(size, params.knowledge.topic_count)
        interest = _predict_interest(beliefs, rows, interest_size, params)
        novelty, gap = _predict_novelty(beliefs, rows, knowledge_size, params, depth)
        predicted = updated = (novelty, interest, 1.0, context[event, POPULATION])
        results[event, PROBABILITY] = _predict_engagement(record, predicted, params)
        results[event, INTEREST_SCORE], results[event, _NOVELTY_SCORE] = interest, novelty
        results[event, _DEPTH_GAP] = gap
        if not update:
            continue

        time, engaged = context[event, _TIME], context[event, _LABEL] > 0
        is_opened = context[event, _LABEL] != NOT_OPENED
        if size > 0 and is_opened:
            rate = min(max(record[_ENGAGED_COUNT] / max(1.0, record[_EVENT_COUNT]), 1e-9), 1 - 1e-9)
            _update_interest(beliefs, rows, interest_size, params, time, rate)
            _update_knowledge(beliefs, rows, knowledge_size, params, depth, gap, engaged, rate)
            interest = _predict_interest(beliefs, rows, interest_size, params)
            novelty, gap = _predict_novelty(beliefs, rows, knowledge_size, params, depth)
            updated = (novelty, interest, 1.0, context[event, POPULATION])
        _update_weights(record, predicted, updated, engaged, params)
        record[_EVENT_COUNT] += 1
        record[_ENGAGED_COUNT] += engaged
        record[LAST_TIME] = time
        for slot in range(size):
            if is_opened:
                beliefs[rows[slot], _TOPIC_TIME] = time
                beliefs[rows[slot], TOPIC_EVENT_COUNT] += 1
            if len(trace) > 0:
                for column in range(beliefs.shape[1]):
                    trace[event, slot, column] = beliefs[rows[slot], column]


@jit_compile
def _sum_skills(
    beliefs: FloatArray, rows: IndexArray, size: int, column: int
) -> tuple[float, float]:
    """Return the mean and variance of the sum of the skills in `column`."""
    mean, variance = 0.0, size * _CONTENT_VARIANCE
    for slot in range(size):
        mean += beliefs[rows[slot], column]
        variance += beliefs[rows[slot], column + 1]
    return mean, variance


@jit_compile
def _update_skills(
    beliefs: FloatArray, rows: IndexArray, size: int, column: int, skill: SkillParams,
    depth: float, outcome: float, engagement_rate: float,
) -> None:  # fmt: skip
    """Apply TrueSkill's update for the student's win (1), draw (0) or loss (-1) to the content."""
    mean, variance = _sum_skills(beliefs, rows, size, column)
    drift = skill.tau * skill.tau
    sd = math.sqrt(variance + 2 * size * (drift + skill.beta * skill.beta))
    margin = 0.0
    if skill.beta > 0:
        probability = skill.draw_probability or skill.draw_factor * engagement_rate
        margin = compute_draw_margin(probability) * math.sqrt(2.0 * size) * skill.beta / sd
    difference = (mean - depth) / sd
    if outcome == 0:
        v, w = compute_draw_correction(difference, margin)
    else:
        v, w = compute_win_correction(outcome * difference - margin)
        v *= outcome
    for slot in range(size):
        row = rows[slot]
        prior_variance = beliefs[row, column + 1] + drift
        beliefs[row, column] += prior_variance * v / sd
        beliefs[row, column + 1] = prior_variance * max(0.0, 1 - prior_variance * w / (sd * sd))


@jit_compile
def _compute_joint_interest(beliefs: FloatArray, rows: IndexArray, size: int) -> float:
    """Return the probability of interest in all of the topics, in interest tracing."""
    probability = 1.0
    for slot in range(size):
        probability *= beliefs[rows[slot], INTEREST_MEAN]
    return probability


@jit_compile
def _predict_interest(
    beliefs: FloatArray, rows: IndexArray, size: int, params: KernelParams
) -> float:
    """Return the probability of engagement due to interest (equations 3 and 4)."""
    if size == 0:
        return 0.5
    if params.model == settings.TRACING:
        joint = _compute_joint_interest(beliefs, rows, size)
        return joint * (1 - params.slip) + (1 - joint) * params.guess
    mean, variance = _sum_skills(beliefs, rows, size, INTEREST_MEAN)
    return _normal_cdf((mean - size) / math.sqrt(variance + params.interest.beta))


@jit_compile
def _update_interest(
    beliefs: FloatArray, rows: IndexArray, size: int, params: KernelParams, time: float,
    engagement_rate: float,
) -> None:  # fmt: skip
    """Count opening a page as interest in its topics, regardless of the label."""
    if params.model == settings.TRACING:
        joint = _compute_joint_interest(beliefs, rows, size)
        evidence = joint * (1 - params.slip) + (1 - joint) * params.guess
        for slot in range(size):  # Bayes' rule for the probability of no interest in the topic
            no_interest = (1 - beliefs[rows[slot], INTEREST_MEAN]) * params.guess / evidence
            beliefs[rows[slot], INTEREST_MEAN] = 1 - no_interest
            beliefs[rows[slot], INTEREST_MEAN + 1] = no_interest * (1 - no_interest)
        return
    for slot in range(size):
        row = rows[slot]
        if params.decay > 0 and beliefs[row, TOPIC_EVENT_COUNT] > 0:
            days = max(0.0, (time - beliefs[row, _TOPIC_TIME]) // _SECONDS_PER_DAY)
            retention = math.exp(-params.decay * days)
            factor = retention if params.long_decay else 2 * retention / (1 + retention)
            beliefs[row, INTEREST_MEAN] *= factor
    depth = float(size)
    _update_skills(beliefs, rows, size, INTEREST_MEAN, params.interest, depth, 1.0, engagement_rate)


@jit_compile
def _predict_novelty(
    beliefs: FloatArray, rows: IndexArray, size: int, params: KernelParams, depth: float
) -> tuple[float, float]:
    """Return the match of `depth` to the student's knowledge, and `depth` minus that knowledge."""
    if size == 0:
        return 0.5, 0.0
    mean, variance = _sum_skills(beliefs, rows, size, KNOWLEDGE_MEAN)
    gap, beta = depth - mean, params.knowledge.beta
    if params.model == settings.KNOWLEDGE:
        return _normal_cdf(-gap / math.sqrt(variance + beta)), gap
    noise = 2 * size * beta * beta  # TrueSkill's match quality
    total_variance = noise + variance
    return math.sqrt(noise / total_variance) * math.exp(-gap * gap / (2 * total_variance)), gap


@jit_compile
def _update_knowledge(
    beliefs: FloatArray, rows: IndexArray, size: int, params: KernelParams, depth: float,
    gap: float, engaged: bool, engagement_rate: float,
) -> None:  # fmt: skip
    """Move knowledge toward the depth of engaged content, and away from other content."""
    if params.positive_only and not engaged:
        return
    if params.model == settings.KNOWLEDGE:
        outcome = 1.0 if engaged else -1.0
    elif engaged:
        outcome = 0.0
    elif gap == 0:
        return
    else:
        outcome = 1.0 if gap < 0 else -1.0  # too easy, or too hard
    skill = params.knowledge
    _update_skills(beliefs, rows, size, KNOWLEDGE_MEAN, skill, depth, outcome, engagement_rate)


@jit_compile
def _score_ensemble(
    record: FloatArray, inputs: _Inputs, params: KernelParams
) -> tuple[float, float]:
    """Return the mean and variance of the weighted sum of `inputs` minus the threshold."""
    score, variance = -_THRESHOLD, 1e-300
    for index in range(4 if params.model == settings.PINK else 3):
        score += record[WEIGHTS + index] * inputs[index]
        variance += record[VARIANCES + index] * inputs[index] * inputs[index]
    return score, variance


@jit_compile
def _predict_engagement(record: FloatArray, inputs: _Inputs, params: KernelParams) -> float:
    """Return the model's probability of engagement (equation 5 and algorithm 1)."""
    novelty, interest, _, population = inputs
    model = params.model
    if model in (settings.INTEREST, settings.TRACING):
        return interest
    if model in (settings.KNOWLEDGE, settings.NOVEL):
        return novelty
    if model == settings.AND:
        return interest * novelty
    if model == settings.OR:
        return 1 - (1 - interest) * (1 - novelty)
    if model == settings.SWITCH and record[_EVENT_COUNT] < params.switch_after:
        return population
    score, variance = _score_ensemble(record, inputs, params)
    if model in (settings.LOGISTIC, settings.PERCEPTRON):
        return (1 + math.tanh(score / 2)) / 2
    return _normal_cdf(score / math.sqrt(variance))


@jit_compile
def _update_weights(
    record: FloatArray, predicted: _Inputs, updated: _Inputs, engaged: bool, params: KernelParams
) -> None:
    """Update the weights from the inputs before (`predicted`) or after (`updated`) the event."""
    model, label = params.model, 1.0 if engaged else 0.0
    if model in (settings.LOGISTIC, settings.PERCEPTRON):
        prediction = _predict_engagement(record, predicted, params)
        if model == settings.PERCEPTRON:
            prediction = 1.0 if prediction >= _THRESHOLD else 0.0
        step = params.learning_rate * (label - prediction)
        for index in range(3):
            record[WEIGHTS + index] += step * predicted[index]
    elif model in (settings.INK, settings.PINK, settings.SWITCH):
        inputs = updated if params.weights_from_updated else predicted
        if not (params.greedy and (_score_ensemble(record, inputs, params)[0] > 0) == engaged):
            _update_bayesian_weights(record, inputs, 2 * label - 1, params)


@jit_compile
def _update_bayesian_weights(
    record: FloatArray, inputs: _Inputs, outcome: float, params: KernelParams
) -> None:
    """Apply Meta-TrueLearn's update: a TrueSkill match of the weights against the threshold."""
    size = 4 if params.model == settings.PINK else 3
    drift = params.weight_tau * params.weight_tau
    score, variance = -_THRESHOLD, 1 + drift
    for index in range(size):
        value = max(inputs[index], _MIN_INPUT)
        score += record[WEIGHTS + index] * value
        variance += value * value * (record[VARIANCES + index] + drift + 1)
    sd = math.sqrt(variance)
    v, w = compute_win_correction((outcome * score - _WEIGHT_DRAW_MARGIN) / sd)
    for index in range(size):
        value, prior_variance = max(inputs[index], _MIN_INPUT), record[VARIANCES + index] + drift
        record[WEIGHTS + index] += outcome * value * prior_variance * v / sd
        reduction = value * value * prior_variance * w / variance
        record[VARIANCES + index] = prior_variance * (1 - reduction)


@jit_compile
def _normal_cdf(z: float) -> float:
    """Return the standard normal distribution function at `z`."""
    return 0.5 * math.erfc(-z / math.sqrt(2.0))


@jit_compile
def _normal_pdf(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


@jit_compile
def compute_draw_margin(probability: float) -> float:
    """Return the z for which a standard normal variable is in (-z, z) with `probability`."""
    z = probability * math.sqrt(math.pi / 2)
    z += z**3 / 6 + 7 * z**5 / 120  # the first terms of the Taylor series
    for _ in range(50):  # Newton's method, from below
        step = (probability - math.erf(z / math.sqrt(2.0))) / (2 * _normal_pdf(z))
        z += step
        if step < 1e-7:
            break
    return z


@jit_compile
def compute_win_correction(difference: float) -> tuple[float, float]:
    """Return TrueSkill's mean and variance corrections (v, w) for a win, accurate in the tails."""
    if difference < _TAIL_CUTOFF:  # Laplace's continued fraction
        x = -difference
        excess = 1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / x))))
        return x + excess, min(1.0, (x + excess) * excess)
    v = _normal_pdf(difference) / _normal_cdf(difference)
    return v, v * (v + difference)


@jit_compile
def compute_draw_correction(difference: float, margin: float) -> tuple[float, float]:
    """Return TrueSkill's mean and variance corrections (v, w) for a draw."""
    if margin < _MIN_DRAW_MARGIN:
        w = 1 - margin * margin / 3
        return -difference * w, w
    upper, lower = margin - abs(difference), -margin - abs(difference)
    if upper < _TAIL_CUTOFF:  # in units of the density at the upper bound
        upper_pdf, lower_pdf = 1.0, math.exp(-2 * margin * abs(difference))
        mass = 1 / compute_win_correction(upper)[0] - lower_pdf / compute_win_correction(lower)[0]
    else:
        upper_pdf, lower_pdf = _normal_pdf(upper), _normal_pdf(lower)
        mass = _normal_cdf(upper) - _normal_cdf(lower)
    v = (lower_pdf - upper_pdf) / mass
    w = v * v + (upper * upper_pdf - lower * lower_pdf) / mass
    return (v if difference >= 0 else -v), min(1.0, max(0.0, w))
