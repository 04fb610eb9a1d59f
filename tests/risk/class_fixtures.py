"""Factories for simulated classes, small logs and noise features."""

import numpy as np
import pandas as pd

import lector_widgets as lw


def simulate_class(topics, student_count=150, **options):
    """Return the logs, the scores of the students in the logs, and the simulation."""
    simulation = lw.simulate_course(topics.slides, student_count, **options)
    logs = lw.read_logs(simulation.events, lectures=simulation.lectures)
    return logs, lw.read_grades(simulation.grades)["score"][logs.students], simulation


def create_logs(rows, **options):
    """Return logs from `rows` of (student, material, page, start, seconds)."""
    events = [
        (student, material, operation, page, pd.Timestamp(start) + pd.Timedelta(seconds=delay))
        for student, material, page, start, seconds in rows
        for operation, delay in (("OPEN", 0), ("CLOSE", seconds))
    ]
    columns = ["userid", "contentsid", "operationname", "pageno", "eventtime"]
    return lw.read_logs(pd.DataFrame(events, columns=columns), **options)


def generate_noise(seed, student_count=30, feature_count=8):
    """Return skewed, correlated features, and labels that are independent of them."""
    generator = np.random.default_rng(seed)
    features = np.exp(
        generator.normal(size=(student_count, feature_count))
        + generator.normal(size=(student_count, 1))
    )
    return pd.DataFrame(features).add_prefix("f"), np.arange(student_count) < student_count // 3
