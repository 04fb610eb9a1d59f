"""The commands' messages on standard error."""

import argparse
import sys
from collections.abc import Collection
from typing import TypeAlias

from lector_widgets.formatting import format_count, format_names

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def print_message(message: str) -> None:
    """Print a status or error message to standard error."""
    print(f"lector: {message}", file=sys.stderr)


def print_skipped_files(names: Collection[str]) -> None:
    """Print the names of the files that were not read, if there are any."""
    if names:
        print_message(f"skipped {format_count(len(names), 'file')}: {format_names(names, 20)}")
