"""The numba decorator for TrueLearn's kernel.

numba caches machine code beside the source or, if that is not writable, in the user's cache.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from lector_widgets.cache import compute_source_digest

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NUMBA_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "nogil": True,
}


def jit_compile(function: _Function) -> _Function:
    """Compile a function that allocates no arrays, and so needs no reference counting."""
    # numba invalidates its cache when a function's own file changes, but not when a callee's does.
    # The cache is keyed by name, so the name includes a digest of the whole package.
    function.__qualname__ += f"_{compute_source_digest('learners').hex()[:8]}"
    return cast(_Function, njit(cache=True, **_NUMBA_OPTIONS)(function))
