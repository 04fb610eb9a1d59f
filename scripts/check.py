"""Install Lector into `.venv`, run every linter and test, and build the manual into `site/`.

Other options go to pytest.
"""

import argparse
import shutil

from environment import ROOT, install_lector, run_command

# Paths under tests/, by the package that they exercise. None starts a browser, Java or LibreOffice,
# or downloads a model.
QUICK_TESTS = {
    "charts": ["test_reprs.py"],
    "cli": ["test_cli.py::test_keyphrases_prints_one_line_when_input_is_invalid"],
    "course": ["course/test_class_membership.py", "course/test_settings.py"],
    "demo": ["demo/test_decks.py"],
    "file_io": ["durability/test_permissions.py"],
    "highlights": ["highlights/test_anchoring.py", "highlights/test_scores.py"],
    "latent": ["latent/test_equations.py", "latent/test_serialization.py"],
    "learners": ["learners/test_baselines.py", "learners/test_read_engagement.py"],
    "navigation": ["navigation/test_paper.py", "navigation/test_student_types.py"],
    "reading": ["reading/test_grades.py", "reading/test_measures.py", "reading/test_read.py"],
    "review": ["review/test_apply.py"],
    "risk": ["risk/test_preferences.py", "risk/test_separability.py"],
    "slides": ["slides/test_assemble.py", "slides/test_markdown.py", "slides/test_pdf.py"],
    "spark": ["spark/test_installation.py::test_missing_extra_error_has_install_command"],
    "stats": ["stats"],
    "students": ["risk/test_rules.py"],
    "tables": ["tables/test_export.py", "tables/test_read.py"],
    "topics": ["topics/test_paper.py", "topics/test_text.py"],
    "widgets": ["widgets/test_reading_view.py", "widgets/test_keyphrase_review.py"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--quick",
        action="store_true",
        help="run the linters, the TypeScript tests and a few Python test files per package",
    )
    options, pytest_arguments = parser.parse_known_args()

    install_lector("dev")
    if not (ROOT / "node_modules").is_dir():
        run_command("npm", "ci", module=False)
    run_command("ruff", "check")
    run_command("ruff", "format", "--check")
    run_command("mypy")
    run_command("lint-imports", module=False)
    run_command("npm", "run", "check", module=False)
    run_command("npm", "test", module=False)
    if options.quick:
        paths = [f"tests/{path}" for paths in QUICK_TESTS.values() for path in paths]
        run_command("pytest", *paths, "tests/test_docstrings.py", *pytest_arguments)
        return
    # An incremental build does not repeat the warnings of unchanged pages.
    run_command("sphinx", "--fail-on-warning", "--fresh-env", "--quiet", "docs", "site")
    if not shutil.which("chromium"):
        run_command("playwright", "install", "chromium")
    run_command("pytest", *pytest_arguments)


if __name__ == "__main__":
    main()
