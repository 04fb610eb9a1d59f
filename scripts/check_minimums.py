"""Build and test Lector with every dependency at its lower bound in pyproject.toml.

The work is done on a copy of the checkout, in a temporary directory. Arguments go to pytest, in
place of the smoke tests.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from environment import ROOT, create_environment, read_pyproject, run_command

EXTRAS = ("ocr", "spark")
TEST_TOOLS = ("hypothesis", "playwright", "pytest", "python-pptx", "reportlab", "xlsxwriter")
# The manual's examples call every analysis. The rest reach the dependencies that they do not.
SMOKE_TESTS = (
    "tests/test_docs.py::test_examples_run",
    "tests/browser/test_previews.py",  # anywidget, ipywidgets, IPython, JupyterLab
    "tests/navigation/test_similarity.py",  # umap-learn
    "tests/reading/test_dates.py",  # babel
    "tests/reading/test_xapi.py",  # msgspec
    "tests/slides/test_documents.py",  # lxml, mammoth
    "tests/slides/test_markdown.py",
    "tests/slides/test_ocr.py",
    "tests/slides/test_pdf.py",
    "tests/slides/test_quarto.py",  # pyyaml
    "tests/slides/test_transcript.py",  # webvtt-py
    "tests/tables/test_read.py",  # chardet, fastexcel, polars
    "tests/tables/test_workbook_size.py",
    "tests/test_doctor.py",  # packaging, Jupyter's libraries
    "tests/test_lab_command.py",
    "tests/topics/test_checkpoint.py",
    "tests/topics/test_download.py",  # huggingface-hub
)


def list_minimum_pins() -> list[str]:
    """Return `name==minimum` for each build, core and optional requirement."""
    pyproject = read_pyproject()
    project = pyproject["project"]
    requirements = [*pyproject["build-system"]["requires"], *project["dependencies"]]
    requirements += [item for extra in EXTRAS for item in project["optional-dependencies"][extra]]
    if unbounded := [requirement for requirement in requirements if ">=" not in requirement]:
        sys.exit(f"pyproject.toml gives no lower bound for: {', '.join(unbounded)}")
    return [requirement.partition(",")[0].replace(">=", "==") for requirement in requirements]


def check_minimums(directory: Path, pytest_arguments: list[str]) -> None:
    environment, source = directory / "environment", directory / "source"
    generated = (
        ".venv",
        ".git",
        ".*_cache",
        "__pycache__",
        "node_modules",
        "static",
        "labextension",
    )
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(*generated))
    pins = list_minimum_pins()
    (torch_pin,) = (pin for pin in pins if pin.startswith("torch=="))
    create_environment(environment, f"{torch_pin}+cpu")
    for command in (
        ["pip", "install", "--quiet", "--no-compile", *pins, *TEST_TOOLS, "editables"],
        ["pip", "install", "--quiet", "--no-build-isolation", "--no-deps", "--editable", "."],
        ["pytest", f"--basetemp={directory / 'pytest'}", *pytest_arguments],
    ):
        run_command(*command, environment=environment, cwd=source)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="lector-minimums-") as temporary_directory:
        check_minimums(Path(temporary_directory), sys.argv[1:] or list(SMOKE_TESTS))
