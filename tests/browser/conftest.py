import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab, launch_chromium, serve_jupyter

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lab")
    with serve_jupyter(directory) as address:
        yield address, directory / "root"


@pytest.fixture
def lab(browser, server):
    lab = Lab(browser, *server)
    yield lab
    errors = [stack for stack in lab.errors if "blob:" in stack or "lector" in stack]
    lab.close()
    assert lab.outside == []
    assert errors == []
