"""Explains a failed installation when a compiled dependency has no wheel for this platform."""

from __future__ import annotations

import platform
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence

# The compiled dependencies with the fewest wheels. None builds from source without a toolchain.
COMPILED_PACKAGES = ("torch", "fugashi", "numba")
SUPPORTED_PLATFORMS = (
    "Lector runs on 64-bit CPython, on Windows on x86-64, macOS 14 or later on Apple silicon, and "
    "Linux with glibc 2.28 or later on x86-64 or Arm."
)


def check_platform(pip_command: Sequence[str], requirements: Iterable[str]) -> None:
    """Exit with an explanation if pip finds no wheel of a compiled requirement.

    pip is asked, so that a newly published wheel needs no change here.
    """
    unavailable = [
        requirement
        for requirement in requirements
        if re.split(r"[^\w.-]", requirement)[0] in COMPILED_PACKAGES
        and _lacks_wheel(pip_command, requirement)
    ]
    # Every platform has this pure-Python wheel. Without it the index is unreachable, and the
    # installation reports that.
    if unavailable and _list_wheel_releases(pip_command, "packaging"):
        sys.exit(describe_unsupported_platform(unavailable))


def describe_unsupported_platform(requirements: Sequence[str]) -> str:
    """Return a message that names this platform, the missing wheels and a remedy."""
    # Of the interpreter, which may be emulated, except that macOS builds can be universal.
    architecture = sysconfig.get_platform().rpartition("-")[2]
    system = f"{platform.system()} on {platform.machine()}"
    remedy = "On such a system, run this script with an older Python, such as 3.13."
    if sys.maxsize < 2**32:
        system, remedy = f"32-bit {platform.system()}", "Install a 64-bit Python."
    elif platform.system() == "Darwin" and platform.machine() == "x86_64":
        system = "an Intel Mac"
        remedy = (
            "If this Mac has Apple silicon, install an arm64 Python. Otherwise use Lector on a "
            "JupyterHub or in a Linux virtual machine."
        )
    elif platform.system() == "Darwin":
        system = f"macOS {platform.mac_ver()[0]}"
    elif platform.system() == "Windows" and architecture == "arm64":
        system = "Windows on Arm"
        remedy = "Use WSL, or an x86-64 Python, which Windows 11 emulates."
    return (
        f"Lector cannot be installed with Python {platform.python_version()} on {system}: pip "
        f"finds no wheel of {' or '.join(requirements)}.\n{SUPPORTED_PLATFORMS}\n{remedy}\n"
        "Delete .venv before changing to another Python."
    )


def _lacks_wheel(pip_command: Sequence[str], requirement: str) -> bool:
    name, minimum = requirement.partition(",")[0].split(">=")
    releases = _list_wheel_releases(pip_command, name)
    return releases is not None and all(release < _parse_release(minimum) for release in releases)


def _list_wheel_releases(pip_command: Sequence[str], name: str) -> list[list[int]] | None:
    """Return the releases that have a wheel for this platform, or None if pip does not say."""
    # pip lists them when no version matches. A dry run of a real version would download all of
    # torch, and `pip index versions` ignores --only-binary.
    command = [*pip_command, "install", "--only-binary=:all:", "--retries=1", f"{name}<0"]
    stderr = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    if not (match := re.search(r"\(from versions: (.*)\)", stderr)):
        return None
    versions = (version.partition("+")[0] for version in match[1].split(", "))
    return [_parse_release(version) for version in versions if re.fullmatch(r"[\d.]+", version)]


def _parse_release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
