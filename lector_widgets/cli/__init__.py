"""The `lector` command.

Each subcommand is a module whose `add_parser` registers it. The parser's defaults are
`run_command`, which may return an exit status; `forwards_unknown`, whether unknown arguments are
passed on as `options.unknown_arguments`; and `interrupt_note`, which is printed after Ctrl+C.
"""

import argparse
import warnings
from collections.abc import Sequence

from lector_widgets import __version__
from lector_widgets.cli import demo, doctor, fetch, keyphrases, lab, peek, report
from lector_widgets.cli.output import print_message
from lector_widgets.errors import InputError, ModelError, SettingError, remove_python_advice

_COMMANDS = (demo, report, keyphrases, lab, peek, fetch, doctor)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = _create_parser()
    options, unknown_arguments = parser.parse_known_args(arguments)
    if unknown_arguments and not options.forwards_unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
    options.unknown_arguments = unknown_arguments
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_message(
                remove_python_advice(f"warning: {message}")
            )
            return options.run_command(options) or 0
    except (InputError, ModelError, OSError) as error:
        advice = ""
        if isinstance(error, SettingError):
            option = error.setting.replace("_", "-")
            advice = " Settings go in lector.toml, in the course's directory"
            advice += f", or give --{option}." if error.setting in vars(options) else "."
        print_message(f"error: {remove_python_advice(str(error))}{advice}")
        return 1
    except KeyboardInterrupt:
        print_message(
            f"interrupted; {options.interrupt_note}" if options.interrupt_note else "interrupted"
        )
        return 130


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lector", description="Slides beside their topics.")
    parser.add_argument("--version", action="version", version=__version__)
    parser.set_defaults(forwards_unknown=False, interrupt_note="")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in _COMMANDS:
        command.add_parser(subparsers)
    return parser
