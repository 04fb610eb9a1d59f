"""The course in `notebooks/`. A solution is a fenced block that is folded away in `<details>`."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
SOLUTION = re.compile(r"<details>.*?```python\n(.*?)```.*</details>", re.DOTALL)
parametrize_notebooks = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def parse_lesson_number(name):
    return int(name[:2])


def extract_solutions(notebook):
    return [match[1] for cell in notebook.cells if (match := SOLUTION.fullmatch(cell.source))]


def test_lessons_are_numbered_consecutively():
    english = [path.name for path in NOTEBOOKS if path.suffixes == [".ipynb"]]
    assert [path.name for path in NOTEBOOKS[:2]] == ["01-tour.ipynb", "01-tour.ja.ipynb"]
    assert [parse_lesson_number(name) for name in english] == list(range(1, len(english) + 1))


@parametrize_notebooks
def test_lesson_has_goals_exercises_and_next_link_but_no_outputs(path):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    assert "widgets" not in notebook.metadata
    assert re.search(r"\*\*(Goals|目標)\*\*", notebook.cells[0].source)
    assert 1 <= len(extract_solutions(notebook)) <= 3

    links = [re.findall(r"\]\((.+?\.ipynb)\)", cell.source) for cell in notebook.cells]
    assert all((path.parent / name).exists() for names in links for name in names)
    assert (
        path == NOTEBOOKS[-1]
        or parse_lesson_number(links[-1][0]) == parse_lesson_number(path.name) + 1
    )


@parametrize_notebooks
def test_lesson_and_solutions_run_without_warnings(path, tmp_path):
    notebook = nbformat.read(path, 4)
    solution_cells = [nbformat.v4.new_code_cell(code) for code in extract_solutions(notebook)]
    notebook.cells += solution_cells
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert all(cell.outputs for cell in notebook.cells[-len(solution_cells) :])
