"""`lector peek`: the TrueLearn paper's tables."""

import argparse
from pathlib import Path

from lector_widgets.cli.output import Subparsers


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("peek", help="print the TrueLearn paper's tables for PEEK files")
    parser.add_argument("train", type=Path, metavar="TRAIN", help="the training learners' events")
    parser.add_argument("test", type=Path, metavar="TEST", help="the test learners' events")
    parser.add_argument(
        "--no-tuning", dest="tune", action="store_false", help="use default settings"
    )
    parser.set_defaults(run_command=run_command)


def run_command(options: argparse.Namespace) -> None:
    from lector_widgets.learners.paper_tables import format_paper_tables

    print(format_paper_tables(options.train, options.test, tune=options.tune))
