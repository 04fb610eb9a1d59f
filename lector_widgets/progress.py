"""One progress bar for notebooks and terminals."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm


def create_progress_bar(total: int, label: str, unit: str) -> "tqdm[Any]":
    """Return a bar that appears after one second, is cleared on close, and is off without a TTY."""
    from tqdm.auto import tqdm

    bar = tqdm(total=total, desc=label, unit=unit, delay=1, leave=False, disable=None)
    if widget := getattr(bar, "container", None):  # in a notebook
        # A closed bar stays in the saved notebook. With this metadata, the preview plugin renders
        # nothing for it instead of ipywidgets' "model not found" error.
        bundle = widget._repr_mimebundle_() | {"text/plain": ""}, {"lector": {"still": 1}}
        widget._repr_mimebundle_ = lambda **_: bundle
    return bar
