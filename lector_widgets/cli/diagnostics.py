"""The checks of `lector doctor`. Each imports its libraries itself, since they may be broken."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from lector_widgets import __version__
from lector_widgets.errors import ModelError
from lector_widgets.formatting import format_count, format_names

_REINSTALL_REMEDY = "Install Lector again; in a checkout, run: python scripts/start.py"


class Finding(NamedTuple):
    """The result of a check. The level "note" marks a missing optional component."""

    level: Literal["ok", "note", "FAULT"]
    text: str
    remedy: str = ""


Check = Callable[[], Finding]


def _format_command(module: str, *arguments: str) -> str:
    """Return a shell command that runs `module` in this interpreter, not the one on PATH."""
    words = [sys.executable, "-m", module, *arguments]
    if os.name == "nt":  # cmd.exe reads the > of a version specifier as a redirection
        return " ".join(f'"{word}"' if set(word) & set(" <>,&") else word for word in words)
    return shlex.join(words)


def format_pip_command(*arguments: str) -> str:
    return _format_command("pip", *arguments)


_DISTRIBUTION = "lector-widgets"


def _check_python() -> Finding:
    if sys.maxsize < 2**32:
        return Finding(
            "FAULT", "This Python is 32-bit, and torch is not.", "Install a 64-bit Python."
        )
    return Finding(
        "ok", f"{platform.python_version()} at {sys.executable}, with Lector {__version__}"
    )


def _find_unmet_requirements(extra: str = "") -> dict[str, str]:
    """Map each unmet requirement of Lector, or of its `extra` alone, to the cause."""
    from packaging.requirements import Requirement

    causes = {}
    for requirement in map(Requirement, metadata.requires(_DISTRIBUTION) or []):
        if not (requirement.marker.evaluate({"extra": extra}) if requirement.marker else not extra):
            continue
        specification = f"{requirement.name}{requirement.specifier}"
        try:
            version = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            causes[specification] = f"{requirement.name} is missing"
        else:
            if not requirement.specifier.contains(version, prereleases=True):
                causes[specification] = f"{requirement.name} is {version}"
    return causes


def _check_packages() -> Finding:
    if causes := _find_unmet_requirements():
        return Finding(
            "FAULT",
            f"{format_names(causes.values())}.",
            f"Run: {format_pip_command('install', *causes)}",
        )
    return Finding("ok", "All are installed, in versions that Lector supports")


def _check_bundles() -> Finding:
    from lector_widgets.widgets import BUNDLE_NAMES, STATIC_DIRECTORY

    names = BUNDLE_NAMES
    files = [f"{name}.{suffix}" for name in names for suffix in ("js", "css")]
    if missing := [file for file in files if not (STATIC_DIRECTORY / file).is_file()]:
        return Finding(
            "FAULT", f"{STATIC_DIRECTORY} lacks {format_names(missing, 3)}.", _REINSTALL_REMEDY
        )
    return Finding("ok", f"{format_count(len(names), 'widget')} built")


def _check_model() -> Finding:
    from lector_widgets.topics.encoding.checkpoint import verify_encoder
    from lector_widgets.topics.encoding.model_files import DEFAULT_ENCODER, is_fetched

    remedy = f"While online, run: {_format_command('lector_widgets', 'fetch')}"
    if not is_fetched(DEFAULT_ENCODER):
        return Finding("FAULT", "It has not been downloaded, or only in part.", remedy)
    try:
        verify_encoder(DEFAULT_ENCODER)
    except ModelError as error:
        cause = str(error.__cause__).strip().partition("\n")[0]
        return Finding("FAULT", f"It does not load: {cause}", remedy)
    return Finding("ok", DEFAULT_ENCODER)


def _check_cache() -> Finding:
    from lector_widgets.cache import get_cache_directory

    try:
        get_cache_directory().mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryFile(dir=get_cache_directory(), buffering=0) as file:
            file.write(b"Lector")
    except OSError as error:
        return Finding(
            "FAULT",
            f"{get_cache_directory()} cannot be written ({error.strerror}), so nothing is cached.",
            "Set the environment variable LECTOR_CACHE to a writable directory.",
        )
    return Finding("ok", str(get_cache_directory()))


def _check_dictionary() -> Finding:
    from lector_widgets.topics.text.japanese import tag_japanese

    try:
        words = list(tag_japanese("再帰と探索"))
    except (ImportError, RuntimeError, OSError):
        remedy = (
            f"Run: {format_pip_command('install', '--force-reinstall', 'fugashi', 'unidic-lite')}"
        )
        return Finding("FAULT", "MeCab or its dictionary does not load.", remedy)
    return Finding(
        "ok", f"MeCab and UniDic split a test phrase into {format_count(len(words), 'word')}"
    )


_LECTOR_EXTENSION = "lector-widgets"
_EXTENSION_PACKAGES = {
    _LECTOR_EXTENSION: _LECTOR_EXTENSION,
    "anywidget": "anywidget",
    "@jupyter-widgets/jupyterlab-manager": "jupyterlab_widgets",
}


def _check_extensions() -> Finding:
    from jupyter_core.paths import jupyter_path
    from jupyterlab.commands import get_app_dir
    from jupyterlab_server.config import get_page_config

    config = get_page_config(jupyter_path("labextensions"), str(Path(get_app_dir(), "settings")))
    installed = {extension["name"] for extension in config["federated_extensions"]}
    disabled = config.get("disabledExtensions", [])
    for name, package in _EXTENSION_PACKAGES.items():
        if name not in installed:
            remedy = (
                f"Run: {format_pip_command('install', '--force-reinstall', '--no-deps', package)}"
            )
            return Finding(
                "FAULT",
                f"JupyterLab does not find {name}.",
                _REINSTALL_REMEDY if name == _LECTOR_EXTENSION else remedy,
            )
        # One plugin of an extension can be disabled on its own, as extension:plugin.
        if plugin := next(
            (
                name_or_plugin
                for name_or_plugin in disabled
                if name_or_plugin.partition(":")[0] == name
            ),
            None,
        ):
            enable_command = _format_command(
                "jupyter", "labextension", "enable", "--level=user", plugin
            )
            return Finding("FAULT", f"{plugin} is disabled.", f"Run: {enable_command}")
    return Finding("ok", f"{', '.join(_EXTENSION_PACKAGES)} are enabled")


def _check_kernel() -> Finding:
    from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager

    spec = KernelSpecManager().get_kernel_spec(NATIVE_KERNEL_NAME)
    program, bin_directory = spec.argv[0], Path(sys.executable).parent
    # Jupyter starts its own Python for these names.
    native_names = ("python", "python3", f"python3.{sys.version_info.minor}")
    if program not in native_names and not _is_in_directory(program, bin_directory):
        return Finding(
            "FAULT",
            f"The kernel {NATIVE_KERNEL_NAME} runs {program}, not this Python.",
            f"Run: {_format_command('ipykernel', 'install', '--sys-prefix')}",
        )
    if (lab_path := shutil.which("jupyter-lab")) and not _is_in_directory(lab_path, bin_directory):
        return Finding(
            "note",
            f"It is this Python, but the JupyterLab on PATH is {lab_path}.",
            f"Start JupyterLab with: {_format_command('jupyterlab')}",
        )
    return Finding("ok", "It is this Python")


def _is_in_directory(program: str, directory: Path) -> bool:
    # Only directories are resolved, since all environments link to the same python executable.
    parent = Path(shutil.which(program) or program).parent.resolve()
    return directory.resolve() in (parent, parent.parent)  # conda on Windows: above Scripts


def _check_fonts() -> Finding:
    if sys.platform in ("darwin", "win32"):
        return Finding("ok", "Provided by the operating system")
    fc_list = shutil.which("fc-list")
    families = (
        fc_list and subprocess.run([fc_list, ":lang=ja", "family"], capture_output=True).stdout
    )
    if not families:
        return Finding(
            "note",
            "None was found, so Japanese may show as boxes on this machine.",
            "Install Noto Sans CJK; on Debian or Ubuntu: sudo apt install fonts-noto-cjk",
        )
    return Finding("ok", min(families.decode(errors="replace").splitlines()).partition(",")[0])


def _check_libreoffice() -> Finding:
    from lector_widgets.slides.libreoffice import find_executable

    if program := find_executable():
        return Finding("ok", program)
    return Finding(
        "note",
        "It was not found, so PowerPoint slides are drawn from their shapes.",
        "For exact pictures, install LibreOffice or export the decks as PDF.",
    )


def _check_ocr() -> Finding:
    if requirements := _find_unmet_requirements("ocr"):
        return Finding(
            "note",
            "It is not installed, so slides that are only pictures have no text.",
            f"Run: {format_pip_command('install', *requirements)}",
        )
    return Finding("ok", "Installed")


def _check_gpu() -> Finding:
    import torch

    from lector_widgets.topics.encoding.devices import run_on_device

    def multiply_matrices(device: torch.device) -> torch.device:
        matrix = torch.ones(8, 8, device=device)
        (matrix @ matrix).cpu()
        return device

    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        device = run_on_device(None, multiply_matrices)
    if device.type != "cpu":
        return Finding("ok", f"The model runs on {device}")
    if caught_warnings:
        return Finding(
            "note",
            str(caught_warnings[-1].message).strip().partition("\n")[0],
            "To use it, update its driver, or install a build of torch that supports it: "
            "https://pytorch.org/get-started",
        )
    if shutil.which("nvidia-smi"):
        return Finding(
            "note",
            "NVIDIA's driver is installed, but torch finds no GPU.",
            "To use one, install a CUDA build of torch: https://pytorch.org/get-started",
        )
    return Finding("ok", "None, and none is needed")


CHECKS: dict[str, Check] = {
    "Python": _check_python,
    "Packages": _check_packages,
    "Widgets": _check_bundles,
    "Extensions": _check_extensions,
    "Kernel": _check_kernel,
    "Model": _check_model,
    "Cache": _check_cache,
    "Japanese words": _check_dictionary,
    "Japanese fonts": _check_fonts,
    "LibreOffice": _check_libreoffice,
    "OCR": _check_ocr,
    "GPU": _check_gpu,
}
