"""Selects the torch device for a task, and falls back to the CPU when a GPU fails."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from lector_widgets.errors import InputError, ModelError

if TYPE_CHECKING:
    import torch

T = TypeVar("T")

# Most CUDA errors persist until the process ends, so a failed accelerator is not tried again.
_failed_device_types: set[str] = set()


def run_on_device(device: str | None, task: Callable[["torch.device"], T]) -> T:
    """Return `task(device)`. With `device=None`, try the GPU and then the CPU.

    An unsupported architecture or a lack of memory shows only when a kernel runs, so `task` is
    run again from its start. It must leave no state behind when it fails.

    Raises:
        ModelError: `device` is given and cannot run the task.
    """
    import torch

    accelerator = device or torch.accelerator.current_accelerator(check_available=True)
    device_type = str(accelerator or "cpu").partition(":")[0]
    if device_type != "cpu" and (device or device_type not in _failed_device_types):
        try:
            return task(torch.empty(0, device=accelerator).device)
        except (InputError, ModelError):
            raise
        except Exception as error:  # backends raise RuntimeError, AssertionError, TypeError, ...
            cause = str(error).strip().partition("\n")[0]
            if device:
                raise ModelError(
                    f'The device {device!r} cannot be used ({cause}). Set device to "cpu", or '
                    "omit it."
                ) from error
        _failed_device_types.add(device_type)
        warnings.warn(
            f"The GPU ({device_type}) cannot run the encoder, so the CPU is used: {cause}",
            RuntimeWarning,
            stacklevel=2,
        )
    return task(torch.device("cpu"))
