"""The demo courses and the tutorial notebooks."""

from pathlib import Path

from lector_widgets.errors import InputError

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
LANGUAGES = ("en", "ja")
KEY_TOPICS = {
    "en": ("conditional probability", "standard error", "p-value"),
    "ja": ("リングバッファ", "基底条件", "ピボット"),
}
"""The topics on whose reading the simulated students' scores depend."""


def get_course_directory(language: str) -> Path:
    """Return the directory of the demo course in `language`."""
    if language not in LANGUAGES:
        raise InputError(f"There is no demo course in {language!r}. Choose 'en' or 'ja'.")
    return _PACKAGE_DIRECTORY / "demo" / "courses" / language


def copy_notebooks(directory: Path) -> list[Path]:
    """Copy the tutorial notebooks to `directory` without overwriting any file.

    Returns their paths, with the tour first.
    """
    directory.mkdir(parents=True, exist_ok=True)
    sources = sorted((_PACKAGE_DIRECTORY / "static" / "notebooks").glob("*.ipynb"))
    for source in sources:
        if not (directory / source.name).exists():
            (directory / source.name).write_bytes(source.read_bytes())
    return [directory / source.name for source in sources]
