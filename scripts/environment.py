"""Create `.venv` and install Lector into it, using only the standard library."""

from __future__ import annotations  # so that an old Python reaches the version check

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

from platform_support import check_platform

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN_DIRECTORY = "Scripts" if os.name == "nt" else "bin"
PYTHON = Path(BIN_DIRECTORY, "python.exe" if os.name == "nt" else "python")

# The "+cpu" prevents pip from selecting a CUDA build of several gigabytes.
CPU_TORCH = "torch==2.13.0+cpu"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
BUILD_INPUTS = [
    "pyproject.toml",
    "package*.json",
    "scripts/*.mjs",
    "src/**/*.*",
    "notebooks/*.ipynb",
]


def install_lector(extra: str | None = None) -> None:
    """Bring `.venv` up to date with the checkout. When it is, this takes no time or network."""
    if sys.version_info < (3, 11):  # noqa: UP036  # this runs before pip can check
        sys.exit("Lector needs Python 3.11 or later.")
    sources = sorted(file for pattern in BUILD_INPUTS for file in ROOT.glob(pattern))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    stamp = VENV / "lector-installed.txt"
    is_built = (ROOT / "lector_widgets" / "static").is_dir()
    if is_built and stamp.exists() and stamp.read_text() in (f"{digest} {extra}", f"{digest} dev"):
        return
    create_environment(VENV, CPU_TORCH)
    run_command("pip", "install", "--editable", f".[{extra}]" if extra else ".")
    stamp.write_text(f"{digest} {extra}")


def read_pyproject() -> dict[str, Any]:
    import tomllib

    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def create_environment(directory: Path, cpu_torch: str) -> None:
    """Create a virtual environment, with `cpu_torch` where pip would pick a useless CUDA build."""
    if not any((directory / BIN_DIRECTORY).glob("pip*")):
        venv.create(directory, with_pip=True, symlinks=os.name != "nt")
    pip_command = [str(directory / PYTHON), "-m", "pip"]
    check_platform(pip_command, read_pyproject()["project"]["dependencies"])
    # Only on Linux is the usual build of torch the CUDA one.
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return

    def try_pip(*arguments: str) -> bool:
        return not subprocess.run([*pip_command, *arguments], capture_output=True).returncode

    print("Installing torch for the CPU...", flush=True)
    # A mirror that pip is set up with may have it; otherwise PyTorch's own index does.
    if not (try_pip("show", "torch") or try_pip("install", cpu_torch)):
        options = ["--no-deps", "--index-url", CPU_INDEX]
        run_command("pip", "install", cpu_torch, *options, environment=directory)


def run_command(
    *command: str, module: bool = True, environment: Path = VENV, cwd: Path = ROOT
) -> None:
    """Run a module or program of a virtual environment, and exit if it fails."""
    path = f"{environment / BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}"
    name = command[0]
    program = [str(environment / PYTHON), "-m", name] if module else [shutil.which(name, path=path)]
    print("$", *command, flush=True)
    process = subprocess.Popen(
        [*map(str, program), *command[1:]], cwd=cwd, env=os.environ | {"PATH": path}
    )
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:
            continue  # the program got the same Ctrl+C, and JupyterLab asks before it stops
    if process.returncode:
        sys.exit(process.returncode)
