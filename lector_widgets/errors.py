"""The errors and warnings that Lector shows to its users."""

import re
from collections.abc import Iterable

_PYTHON_ADVICE = re.compile(r" In Python, .*")


class _UserFacingError(Exception):
    """An error that IPython displays as its message, without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython displays. `%debug` still has the traceback."""
        name = f"\x1b[31m{type(self).__name__}\x1b[39m"  # red, like IPython's own errors
        return [f"{name}: {self}", *getattr(self, "__notes__", [])]


class InputError(_UserFacingError, ValueError):
    """Invalid input. The message gives the file, the location, the cause and the fix.

    It is a subclass of `ValueError`.
    """


class SettingError(InputError):
    """An `InputError` that is resolved by giving or correcting a course setting.

    Args:
        message: The error message.
        setting: The keyword of `read_course`, which is also its key in `lector.toml`.
        choices: Values of the setting that fit the input, if they can be listed.
        keys: If the setting is a mapping, the keys that need a value.

    Attributes:
        setting: The `setting` argument.
        choices: The `choices` argument, as a list.
        keys: The `keys` argument, as a list.
    """

    def __init__(
        self, message: str, setting: str = "", choices: Iterable[str] = (), keys: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.setting, self.choices, self.keys = setting, list(choices), list(keys)


class ModelError(_UserFacingError, RuntimeError):
    """A `RuntimeError` for an encoder that cannot be loaded or run. The message gives the fix."""


class InputWarning(UserWarning):
    """A `UserWarning` that part of the input was skipped or may make a result unreliable."""


def remove_python_advice(message: str) -> str:
    """Return `message` without the last sentence of each line, if that begins "In Python, "."""
    return _PYTHON_ADVICE.sub("", message)
