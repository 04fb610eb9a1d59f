import contextlib
import re
import shutil
import textwrap
from functools import cache, partial
from pathlib import Path

import pytest

import lector_widgets as lw
from tests.manual_fixtures import write_samples

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
README = ROOT / "README.md"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
GENERATED_API_PAGE = DOCS / "reference" / "api.md"
SETUP_PAGE = DOCS / "getting-started.md"
EXAMPLE = re.compile(r"^ *```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def get_relative_path(page):
    return page.relative_to(ROOT).as_posix()


def find_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_links(page):
    """Return the target path and anchor of each relative link in `page`."""
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    return [((page.parent / path if path else page).resolve(), anchor) for path, anchor in links]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=get_relative_path)
def test_link_targets_exist(page):
    for target, anchor in find_links(page):
        assert target.exists(), target
        assert not anchor or anchor in find_anchors(target), (target, anchor)


@pytest.mark.parametrize("page", PAGES[1:], ids=get_relative_path)
def test_manual_links_stay_inside_docs(page):
    assert [target for target, _ in find_links(page) if DOCS.resolve() not in target.parents] == []


@pytest.mark.parametrize("index_page", [README, DOCS / "index.md"], ids=get_relative_path)
def test_index_links_to_every_page(index_page):
    targets = {target for target, _ in find_links(index_page)}
    assert [
        page for page in PAGES[1:] if page != index_page and page.resolve() not in targets
    ] == []


def test_every_public_name_is_in_a_guide_or_reference_page():
    pages = {*DOCS.glob("guides/*.md"), *DOCS.glob("reference/*.md")} - {GENERATED_API_PAGE}
    text = "\n".join(page.read_text("utf-8") for page in pages)
    mentioned_names = set(re.findall(r"(?:`|\blw\.)(?!lw\.)(\w+)", text))
    assert set(lw.__all__) - mentioned_names == set()


def compile_examples(page):
    """Compile the examples of `page`, padded so that a traceback shows its line numbers."""
    text = page.read_text("utf-8")
    for example in EXAMPLE.finditer(text):
        padding = "\n" * text.count("\n", 0, example.start(1))
        yield compile(padding + textwrap.dedent(example[1]), page, "exec")


@pytest.fixture(scope="module")
def sample_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("samples")
    write_samples(directory)
    return directory


@pytest.fixture(scope="module")
def setup_namespace(sample_directory):
    """The names that every example may use, which the last example of SETUP_PAGE defines."""
    *_, setup_example = compile_examples(SETUP_PAGE)
    namespace = {}
    with contextlib.chdir(sample_directory):
        exec(setup_example, namespace)
    return namespace


@pytest.fixture(scope="module")
def fast_functions(tiny_encoder):
    """The same functions, with a smaller class, fewer repeats and a tiny encoder to train."""
    return {
        "demo_course": cache(partial(lw.demo_course, students=30)),
        "compare_features": partial(lw.compare_features, repeats=2),
        "compare_representations": partial(lw.compare_representations, folds=3, shuffles=19),
        "adapt_encoder": partial(lw.adapt_encoder, encoder=tiny_encoder),
    }


@pytest.mark.filterwarnings("error::lector_widgets.InputWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=get_relative_path,
)
def test_examples_run(
    page, sample_directory, setup_namespace, fast_functions, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(sample_directory, tmp_path / "samples"))
    for name, function in fast_functions.items():
        monkeypatch.setattr(lw, name, function)
    namespace = dict(setup_namespace)
    for example in compile_examples(page):
        exec(example, namespace)
