"""`lector fetch`: download the encoder, cache the demo topics and compile the learner models."""

import argparse
from typing import Any

from lector_widgets.cli.output import Subparsers, print_message
from lector_widgets.errors import ModelError

_STUDENT_COUNT = 12  # enough to run every compiled loop


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("fetch", help="download the model, so that Lector works offline")
    parser.add_argument(
        "--encoder", action="append", default=[], help="an additional model to fetch"
    )
    parser.set_defaults(run_command=run_command, interrupt_note="run it again to finish")


def run_command(options: argparse.Namespace) -> None:
    from lector_widgets.course import demo_course
    from lector_widgets.demo import LANGUAGES
    from lector_widgets.learners.baselines import BASELINES, Baseline
    from lector_widgets.learners.engagement_model import EngagementModel
    from lector_widgets.learners.truelearn import TrueLearn
    from lector_widgets.topics.encoding.model_files import DEFAULT_ENCODER

    for encoder in (DEFAULT_ENCODER, *options.encoder):
        fetch_encoder(encoder)

    print_message("reading the demo courses")
    courses = [demo_course(language, students=_STUDENT_COUNT) for language in LANGUAGES]
    topic_count = sum(len(course.topics.names) for course in courses)

    print_message("compiling the learner models")
    events = courses[0].engagement
    models: list[Any] = [TrueLearn("ink"), EngagementModel(), *map(Baseline, BASELINES)]
    for model in models:
        model.fit(events).replay(events)
    print_message(f"ready to work offline, with {topic_count:,} demo topics in the cache")


def fetch_encoder(encoder: str) -> None:
    """Download what the encoder lacks, and download it again if it fails verification."""
    from lector_widgets.topics.encoding import model_files
    from lector_widgets.topics.encoding.checkpoint import verify_encoder

    print_message(f"{'checking' if model_files.is_fetched(encoder) else 'downloading'} {encoder}")
    model_files.locate_encoder(encoder)
    try:
        verify_encoder(encoder)
    except ModelError:
        if model_files.is_local(encoder):
            raise
        print_message(f"downloading {encoder} again, since it failed verification")
        model_files.download_encoder(encoder, force=True)
        verify_encoder(encoder)
