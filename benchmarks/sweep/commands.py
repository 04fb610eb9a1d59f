"""The benchmark cases of the `lector` command."""

from functools import partial

from benchmarks.sweep.case import Case, Task
from benchmarks.sweep.inputs import Inputs

UNTIMED = {
    "demo": "starts JupyterLab",
    "lab": "starts JupyterLab",
    "fetch": "downloads the model",
}


def _run_command(*arguments: object) -> None:
    from lector_widgets.cli import main

    # The doctor's exit status describes the machine; it does not mean that the command failed.
    if main([str(argument) for argument in arguments]) and arguments[0] != "doctor":
        raise RuntimeError(f"lector {arguments[0]} failed.")


def _prepare_keyphrases(inputs: Inputs) -> Task:
    return partial(
        _run_command, "keyphrases", inputs.slide_table, "-o", inputs.create_path("keyphrases.csv")
    )


def _prepare_report(inputs: Inputs) -> Task:
    return partial(
        _run_command, "report", inputs.course_directory, "-o", inputs.create_path("report.html")
    )


def _prepare_peek(inputs: Inputs) -> Task:
    return partial(_run_command, "peek", *inputs.split_files, "--no-tuning")


COMMANDS = [
    Case("lector keyphrases", "slides", _prepare_keyphrases, cached=True),
    Case("lector report", "students", _prepare_report),
    Case("lector peek (no tuning)", "students", _prepare_peek),
    Case("lector doctor", None, lambda _: partial(_run_command, "doctor")),
]
