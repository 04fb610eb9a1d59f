"""Builds the last commit and installs it as a user would, with no Node on PATH."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab, launch_chromium, serve_jupyter

ROOT = Path(__file__).parents[1]
URL = f"git+{ROOT.as_uri()}"

requires_git_clone = pytest.mark.skipif(
    os.name == "nt" or not (ROOT / ".git").exists(), reason="needs a git clone, and symbolic links"
)


def run_command(*command, **options):
    process = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert process.returncode == 0, process.stdout
    return process.stdout


def run_python(*arguments, **options):
    return run_command(sys.executable, *arguments, **options)


@pytest.fixture(scope="module")
def without_node(tmp_path_factory):
    bin_directory = tmp_path_factory.mktemp("bin")
    for name in ("git", "sh", "env", "uname"):
        (bin_directory / name).symlink_to(shutil.which(name))
    return os.environ | {"PATH": str(bin_directory)}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, without_node):
    directory = tmp_path_factory.mktemp("wheel")
    run_python("-m", "pip", "wheel", "--no-deps", URL, cwd=directory, env=without_node)
    (wheel_path,) = directory.glob("*.whl")
    return wheel_path


def install_lector(source, prefix, environment):
    """Install Lector in a new environment, which reuses this one's other packages."""
    venv.create(prefix, symlinks=True)
    run_python("-m", "pip", "--python", prefix, "install", "--no-deps", source, env=environment)
    # .pth files inside the added directory are not processed, so the checkout stays off sys.path.
    (site,) = prefix.glob("lib/python*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for part in ("lab", "labextensions/anywidget", "labextensions/@jupyter-widgets"):
        (prefix / "share/jupyter" / part).symlink_to(Path(sys.prefix, "share/jupyter", part))
    return prefix / "bin"


@requires_git_clone
def test_wheel_contains_all_files(wheel):
    def list_committed_files(directory):
        return run_command(
            "git", "ls-tree", "-r", "--name-only", "HEAD", directory, cwd=ROOT
        ).splitlines()

    widgets = {Path(file).parts[2] for file in list_committed_files("src/widgets")}
    expected = {
        *list_committed_files("lector_widgets"),  # the demo courses among them
        *(f"lector_widgets/static/{name}.{suffix}" for name in widgets for suffix in ("js", "css")),
        *(f"lector_widgets/static/{file}" for file in list_committed_files("notebooks")),
        "lector_widgets/static/report.js",
    }
    names = set(zipfile.ZipFile(wheel).namelist())
    assert expected - names == set()
    assert any(name.endswith("demo/courses/ja/03-recursion.pdf") for name in names)
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)


@requires_git_clone
@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_installation_runs_demo(source, request, english_topics, without_node, tmp_path):
    prefix = tmp_path / "environment"
    bin_directory = install_lector(
        request.getfixturevalue("wheel") if source == "wheel" else URL, prefix, without_node
    )
    listing = run_command(
        bin_directory / "python", "-m", "jupyterlab.labextensions", "list", cwd=tmp_path
    )
    assert re.search(r"lector-widgets v\S+ \S*enabled\S* \S*OK", listing), listing
    assert sys.prefix not in listing
    assert "Lector is ready" in run_command(
        bin_directory / "lector", "doctor", cwd=tmp_path, env=without_node
    )

    demo = serve_jupyter(tmp_path, ("lector_widgets", "demo"), bin_directory / "python")
    with demo as server, launch_chromium() as browser:
        lab = Lab(browser, server, tmp_path / "root")
        assert lab.page.evaluate("jupyterapp.isPluginActivated('lector-widgets:stills')")
        lab.command("docmanager:open", path="lector-tour/01-tour.ipynb")
        lab.run_all()
        expect(lab.find(".lector img").first).to_be_visible(timeout=60_000)
        assert str(prefix) in lab.python("__import__('lector_widgets').__file__")
        lab.close()
    assert lab.outside == []


def test_package_import_loads_no_large_dependency():
    loaded = run_python("-c", "import sys, lector_widgets; print(*sys.modules)").split()
    assert not {"numpy", "pandas", "torch", "anywidget"} & set(loaded)


def test_cached_course_opens_without_importing_model(english_topics):
    code = "import sys, lector_widgets as lw; lw.demo_course().topics; print(*sys.modules)"
    loaded = run_python("-c", code).split()
    assert "lector_widgets.topics" in loaded
    assert not {"torch", "transformers", "pypdfium2", "wordfreq"} & set(loaded)


def test_every_public_name_exists():
    import lector_widgets as lw

    assert [getattr(lw, name).__name__ for name in lw.__all__] == lw.__all__
