"""The test selection of `scripts/check.py --quick`."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_quick_tests_cover_every_package(import_script):
    quick_tests = import_script("check").QUICK_TESTS
    packages = {path.parent.name for path in ROOT.glob("lector_widgets/*/__init__.py")}
    assert {package for package, paths in quick_tests.items() if paths} == packages


def test_quick_tests_exist(import_script):
    for node_ids in import_script("check").QUICK_TESTS.values():
        for node_id in node_ids:
            path, _, function_name = node_id.partition("::")
            file = ROOT / "tests" / path
            assert file.exists(), node_id
            assert not function_name or f"def {function_name}(" in file.read_text("utf-8"), node_id
