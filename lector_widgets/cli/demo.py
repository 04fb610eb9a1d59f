"""`lector demo`: the tour in JupyterLab."""

import argparse
from pathlib import Path

from lector_widgets.cli.lab import choose_root_directory, start_lab
from lector_widgets.cli.output import Subparsers


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "demo", help="open the tour in JupyterLab", epilog="Other options go to JupyterLab."
    )
    parser.add_argument(
        "--folder", type=Path, default="lector-tour", help="the directory for the notebooks"
    )
    parser.set_defaults(run_command=run_command, forwards_unknown=True)


def run_command(options: argparse.Namespace) -> None:
    from lector_widgets.demo import copy_notebooks

    tour = copy_notebooks(options.folder)[0].resolve()
    start_lab(choose_root_directory(tour), [str(tour), *options.unknown_arguments])
