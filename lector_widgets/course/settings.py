"""Reading, validating and updating `lector.toml`, and applying its topic settings."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from lector_widgets.errors import InputError, SettingError
from lector_widgets.file_io import write_user_file
from lector_widgets.setting_definitions import FILE_SETTINGS, SETTINGS

if TYPE_CHECKING:
    from lector_widgets.topics import Topics


SETTINGS_FILE = "lector.toml"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**20

# Strings are matched too, so that a "#" inside one is not parsed as a comment.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|' r"'''.*?'{3,5}|" r'"(?:\\.|[^"\\])*"|' r"'[^']*'|(#[^\n]*)",
    re.DOTALL,
)


def read_settings(directory: Path) -> dict[str, Any]:
    """Return the settings in a directory's `lector.toml`, or an empty dict if it has none."""
    path = directory / SETTINGS_FILE
    settings = _parse_document(path).unwrap()
    settings.pop("format", None)
    try:
        validate_settings(directory, settings)
    except SettingError as error:  # not a SettingError: the file must be corrected in an editor
        raise InputError(f"{path}: {error}") from None
    return settings


def update_settings(directory: Path, changes: Mapping[str, Any]) -> None:
    """Write `changes` to `lector.toml`, keeping its comments. A value of None deletes the key."""
    path = directory / SETTINGS_FILE
    document = _parse_document(path)
    comments = _count_comments(document.as_string())
    document.setdefault("format", FORMAT_VERSION)
    _update_table(document, changes)
    text = document.as_string().rstrip("\n")
    # tomlkit deletes a line's comment with its key.
    detached_comments = (comments - _count_comments(text)).elements()
    with write_user_file(path) as temporary_path:
        temporary_path.write_text("\n".join([text, *detached_comments, ""]), encoding="utf-8")


def validate_settings(directory: Path, settings: Mapping[str, Any]) -> None:
    """Raise `SettingError` for an unknown key, a wrong type, or a path outside `directory`."""
    for name, value in settings.items():
        if name not in SETTINGS:
            similar = get_close_matches(name, SETTINGS, n=1) or SETTINGS
            raise SettingError(f"There is no setting {name!r}. Use {', '.join(similar)}.", name)
        _validate_type(name, value)
        if (name in FILE_SETTINGS or name == "encoder") and isinstance(value, str | list):
            for relative_path in [value] if isinstance(value, str) else value:
                _validate_path(directory, name, relative_path)


def _parse_document(path: Path) -> tomlkit.TOMLDocument:
    if not path.exists():
        return tomlkit.document()
    from lector_widgets.tables.decoding import read_text

    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: a settings file must be under {MAX_FILE_BYTES:,} bytes.")
        document = tomlkit.parse(read_text(path))
    except (OSError, SettingError, TOMLKitError, RecursionError) as error:
        raise InputError(
            f"{path}: cannot be read as TOML in UTF-8 ({error}). Correct it in a text editor; "
            'text needs straight quotes, as in at_risk = "< 40".'
        ) from None
    version = document.unwrap().get("format", FORMAT_VERSION)
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: format must be {FORMAT_VERSION}; got {version!r}.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: a newer Lector wrote this, in format {version}; this one reads format "
            f"{FORMAT_VERSION}. Upgrade Lector to open it."
        )
    return document


def _update_table(table: Any, changes: Mapping[str, Any]) -> None:
    """Assign only the values that differ, so that the other lines keep their formatting."""
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(table.get(key), Mapping):
            _update_table(table[key], dict.fromkeys(table[key]) | dict(value))
        elif isinstance(value, list) and isinstance(table.get(key), list):
            for element in [element for element in table[key] if element not in value]:
                table[key].remove(element)
            table[key].extend([element for element in value if element not in table[key]])
        elif table.get(key) != value:
            table[key] = value


def _count_comments(text: str) -> Counter[str]:
    return Counter(filter(None, _STRING_OR_COMMENT.findall(text)))


def _validate_type(name: str, value: object) -> None:
    from pydantic import TypeAdapter, ValidationError

    setting = SETTINGS[name]
    try:
        TypeAdapter(setting.value_type).validate_python(value, strict=True)
    except ValidationError:
        raise SettingError(
            f"{name} cannot be {value!r}. Write it as in {name} = {setting.example}.", name
        ) from None


def _validate_path(directory: Path, name: str, relative_path: str) -> None:
    # A Windows path splits at both separators and knows drives, so every platform agrees.
    path = PureWindowsPath(relative_path)
    if (
        path.anchor
        or ".." in path.parts
        or relative_path.startswith("~")
        or "\0" in relative_path
        or not (directory / relative_path).resolve().is_relative_to(directory.resolve())
    ):
        raise SettingError(
            f"{name} names {relative_path!r}, which is outside the course's directory. Copy it "
            "into the directory, and give its path from there.",
            name,
        )


def get_topic_options(directory: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords of `extract_topics`. An encoder's path is relative to `directory`."""
    options = {name: settings[name] for name in ("method", "encoder") if name in settings}
    if "encoder" in options and (directory / options["encoder"]).is_dir():
        options["encoder"] = directory / options["encoder"]
    return options


def apply_reviews(topics: "Topics", review_files: Sequence[Path]) -> "Topics":
    """Return `topics` with the decisions in `review_files`, if there are any."""
    if not review_files:
        return topics
    from lector_widgets.review import read_review

    try:
        return read_review(review_files).apply(topics)
    except InputError as error:
        raise SettingError(f"{error} To apply no review, set review to false.", "review") from None
