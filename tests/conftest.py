import os
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings

import lector_widgets as lw
from tests.slide_fixtures import RECURSION_ROWS, create_slides, save_tiny_encoder

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache."""
    os.environ["LECTOR_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LECTOR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def import_script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    return import_module


@pytest.fixture(scope="session")
def real_data():
    """Real courses, which have no open licence and are stored outside the checkout."""
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the real courses in ../shared/data are not part of a clone")
    return directory


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The directory of a small encoder with random weights."""
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def recursion_slides():
    """Seven slides: some lack a title, a body or any text, and one mixes both languages."""
    return create_slides(RECURSION_ROWS)


@pytest.fixture(scope="session")
def english_topics():
    """The English demo course's topics, by the default method and encoder."""
    return lw.demo_course("en").topics


@pytest.fixture(scope="session")
def japanese_topics():
    return lw.demo_course("ja").topics
