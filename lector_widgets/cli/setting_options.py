"""Command-line options that override a course's settings."""

import argparse
from collections.abc import Iterable
from typing import Any

from lector_widgets.setting_definitions import (
    LIST_SETTINGS,
    MAPPING_SETTINGS,
    SETTINGS,
    parse_setting,
)


def add_setting_options(parser: argparse.ArgumentParser, names: Iterable[str] = SETTINGS) -> None:
    """Add an option for each named setting. Lists and mappings take one option per element."""
    group = parser.add_argument_group("course settings", "Each overrides lector.toml.")
    for name in names:
        option, setting = f"--{name.replace('_', '-')}", SETTINGS[name]
        if name in MAPPING_SETTINGS:
            details: dict[str, Any] = {"action": "append", "metavar": "KEY=VALUE"}
        elif name in LIST_SETTINGS:
            details = {"action": "append", "metavar": "VALUE"}
        else:
            details = {"choices": setting.choices} if setting.choices else {"metavar": "VALUE"}
        group.add_argument(option, help=setting.description, **details)


def get_setting_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that were given as options, as keywords of `read_course`."""
    arguments = {}
    for name in SETTINGS:
        value = getattr(options, name, None)
        if value and name in MAPPING_SETTINGS:
            is_file = name == "materials" and not any("=" in pair for pair in value)
            value = value if is_file else dict(pair.rpartition("=")[::2] for pair in value)
        if (value := parse_setting(name, value)) is not None:
            arguments[name] = value
    return arguments
