"""`lector lab`: a course's dashboard in JupyterLab."""

import argparse
import os
from pathlib import Path

from lector_widgets.cli.output import Subparsers
from lector_widgets.errors import InputError


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "lab",
        help="open a course's dashboard in JupyterLab",
        epilog="Other options go to JupyterLab.",
    )
    parser.add_argument("path", type=Path, metavar="PATH", help="a course directory or a deck")
    parser.set_defaults(run_command=run_command, forwards_unknown=True)


def run_command(options: argparse.Namespace) -> None:
    path = Path(os.path.abspath(options.path.expanduser()))  # noqa: PTH100 - links are kept
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a course directory or a deck.")
    root = choose_root_directory(path)
    start_lab(root, options.unknown_arguments, lectorOpen=path.relative_to(root).as_posix())


def choose_root_directory(path: Path) -> Path:
    """Return JupyterLab's root: the working directory if it contains `path`, else `path`'s own."""
    if path.is_relative_to(Path.cwd()):
        return Path.cwd()
    return path if path.is_dir() else path.parent


def start_lab(root: Path, arguments: list[str], **page_config: str) -> None:
    """Run JupyterLab until it is stopped. The extension reads `page_config` in the browser."""
    from jupyter_server.serverapp import ServerApp
    from jupyterlab.labapp import LabApp

    class LectorServerApp(ServerApp):
        def init_webapp(self) -> None:
            # Set through the config system, it would replace the user's tornado_settings.
            super().init_webapp()
            self.web_app.settings.setdefault("page_config_data", {}).update(page_config)

    LabApp.serverapp_class = LectorServerApp
    LabApp.launch_instance([f"--ServerApp.root_dir={root}", *arguments])
