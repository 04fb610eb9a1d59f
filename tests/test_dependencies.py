"""The declared requirements, and the platform check of scripts/start.py."""

import ast
import os
import platform
import sys
import sysconfig
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PIP = [sys.executable, "-m", "pip"]


def list_imported_modules():
    for path in (ROOT / "lector_widgets").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_requirements_are_exactly_the_imported_packages():
    extras = PROJECT["optional-dependencies"]
    requirements = [*PROJECT["dependencies"], *extras["ocr"], *extras["spark"]]
    declared = {canonicalize_name(Requirement(item).name) for item in requirements}
    modules = set(list_imported_modules()) - sys.stdlib_module_names - {"lector_widgets"}
    distributions = metadata.packages_distributions()
    imported = {canonicalize_name(distributions[module][0]) for module in modules}
    assert imported - declared == set()
    # anywidget's base class, rapidocr's backend, and a lexicon that is read as data.
    assert declared - imported <= {"ipywidgets", "onnxruntime", "textblob"}


def test_minimum_pins_are_the_lower_bounds(import_script):
    pins = dict(pin.split("==") for pin in import_script("check_minimums").list_minimum_pins())
    for requirement in map(Requirement, PROJECT["dependencies"]):
        assert f">={pins[requirement.name]}" in map(str, requirement.specifier)
    assert {"hatchling", "onnxruntime", "pyspark"} <= set(pins)


@pytest.fixture
def check_index(import_script, tmp_path, monkeypatch):
    """Run the platform check with pip, on an index that holds empty files of the given names."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))

    def check(*file_names):
        for file_name in file_names:
            (tmp_path / file_name).touch()
        requirements = ["numpy>=2.2", "torch>=2.13,<3", "fugashi>=1.5.1"]
        import_script("platform_support").check_platform(PIP, requirements)

    return check


def test_platform_with_wheels_is_accepted(check_index):
    check_index(
        "packaging-24.2-py3-none-any.whl",
        "torch-2.13.0+cpu-py3-none-any.whl",
        "fugashi-1.10-py3-none-any.whl",
    )


def test_old_foreign_and_source_distributions_are_not_enough(check_index):
    with pytest.raises(SystemExit, match=r"no wheel of torch>=2\.13,<3 or fugashi>=1\.5\.1\."):
        check_index(
            "packaging-24.2-py3-none-any.whl",
            "torch-2.2.2-py3-none-any.whl",
            "fugashi-1.5.2-cp39-cp39-win32.whl",
            "fugashi-1.5.2.tar.gz",
        )


def test_unreachable_index_is_not_reported_as_an_unsupported_platform(check_index):
    check_index()


@pytest.mark.parametrize(
    ("system", "machine", "build", "expected"),
    [
        ("Darwin", "x86_64", "macosx-10.13-universal2", "on an Intel Mac"),
        ("Darwin", "arm64", "macosx-10.13-universal2", "on macOS 13.6"),
        ("Windows", "ARM64", "win-arm64", "on Windows on Arm"),
        ("Windows", "ARM64", "win-amd64", "an older Python"),
        ("Linux", "x86_64", "linux-x86_64", "an older Python"),
    ],
)
def test_message_names_the_platform(import_script, monkeypatch, system, machine, build, expected):
    describe_platform = import_script("platform_support").describe_unsupported_platform
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: ("13.6",))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: build)
    message = describe_platform(["fugashi>=1.5.1"])
    assert expected in message
    assert f"Python {platform.python_version()}" in message
