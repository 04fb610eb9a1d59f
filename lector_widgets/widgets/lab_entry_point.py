"""The kernel-side entry point of the JupyterLab tab, which the extension in src/lab/ calls."""

import os
import warnings
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

from lector_widgets.course.course import Course, open_course
from lector_widgets.course.demo import demo_course
from lector_widgets.errors import InputError, InputWarning, ModelError, remove_python_advice

MIME_TYPE = "application/vnd.lector.tab+json"


def open_tab() -> None:
    """Open the `path` or the `demo` that the request's metadata names, and report the progress."""
    shell: Any = get_ipython()  # ipykernel's, which has a kernel
    target = shell.kernel.get_parent()["metadata"]["lector"]
    warnings.showwarning = _forward_warning  # permanently: later tabs also read files
    try:
        _send_status(stage="Looking through the files")
        if "demo" in target:
            course: Course = demo_course(target["demo"])
        else:  # absolute, so that a directory named "~" is not expanded
            course = open_course(Path.cwd() / target["path"], {})
        contents = course.contents
        if contents.has_decks and not (course.has_tables("events") or contents.encoding_error):
            _send_status(stage="Reading the slides")
            _ = course.slides  # raises if no deck is readable, which leaves nothing to show
        _send_status(stage="Preparing the dashboard")
        _send_status(model=course.explore().model_id)
    except (InputError, ModelError, OSError) as error:
        _send_status(error=_format_message(error))


def _forward_warning(message: Warning | str, *_: object, **__: object) -> None:
    if isinstance(message, InputWarning):
        _send_status(note=_format_message(message))


def _format_message(message: Exception) -> str:
    """Remove Python advice, and make paths relative to the server's root."""
    root, text = Path.cwd(), remove_python_advice(str(message))
    return text.replace(f"{root}{os.sep}", "") if root.name else text


def _send_status(**status: str) -> None:
    display({MIME_TYPE: status}, raw=True)  # type: ignore[no-untyped-call]
