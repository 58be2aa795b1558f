"""The one way a function becomes machine code."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol, cast, overload

import numba
from numba.core.caching import FunctionCache
from numba.extending import overload as numba_overload

_CACHE_FAULTS = (OSError, EOFError, pickle.UnpicklingError)


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, reorder: bool = ..., inline: bool = ..., borrow: bool = ...
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, reorder: bool = False, inline: bool = False, borrow: bool = False
) -> Any:
    """Compile on first call, as a serial function that releases the GIL, and cache on disk.

    `reorder` lets the compiler reorder floating-point sums so that it can vectorise them; NaN
    keeps its meaning. `inline` suits small helpers in hot loops. `borrow` is for a function that
    neither allocates nor returns an array: it counts no references, which costs an atomic
    operation each time an array is sliced or passed, on a cache line that threads fight over.
    """
    if function is None:
        return partial(kernel, reorder=reorder, inline=inline, borrow=borrow)
    compile_lazily = partial(
        numba.njit,
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "nsz"} if reorder else False,
        forceinline=inline,
        no_cfunc_wrapper=True,
        _nrt=not borrow,
    )
    # Numba names a cache file after the function and watches that function's file alone. The
    # fingerprint keeps it from loading code that inlined an older helper from another file.
    helpers = [getattr(each, "py_func", None) for each in function.__globals__.values()]
    files = {each.__code__.co_filename for each in (kernel, function, *helpers) if each}
    folders = sorted({Path(file).parent for file in files})
    stamp = zlib.crc32(repr([_fingerprint(folder) for folder in folders]).encode())
    function.__qualname__ += f"_{stamp:x}{'_checked' if numba.config.BOUNDSCHECK else ''}"
    compiled: Any = compile_lazily()(function)
    with suppress(RuntimeError):  # No folder is writable.
        compiled._cache = _SpareCache(function)
    return compiled


def inner[Function: Callable[..., Any]](compiled: Function) -> Function:
    """Mark a kernel that only kernels call: its entry from Python would be slow to compile.

    Numba compiles a kernel anew for each constant argument, so callers write `np.int64(0)`.
    """
    compiled.targetoptions["no_cpython_wrapper"] = True  # type: ignore[attr-defined]
    return compiled


class _SpareCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a full disk or a damaged entry must not fail a fit."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(*_CACHE_FAULTS):
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(*_CACHE_FAULTS):
            super().save_overload(*arguments)


class ByType(Protocol):
    def __call__(self, *arguments: Any) -> Any: ...
    def register[Function: Callable[..., Any]](
        self, kind: type
    ) -> Callable[[Function], Function]: ...


def by_type(declaration: Any) -> ByType:
    """For kernels what `singledispatch` is for Python: the first argument's class picks the body.

    That argument is a NamedTuple. `@declaration.register(Class)` goes above each body's `@kernel`.
    """
    bodies: dict[type, Any] = {}

    def choose(*types: Any) -> Callable[..., Any]:
        body = bodies[types[0].instance_class]

        def call(*types: Any) -> Any:
            return body(*types)

        return call

    numba_overload(declaration, jit_options={"forceinline": True, "_nrt": False})(choose)
    declaration.py_func = declaration  # As a kernel has, so that `kernel` watches its folder.
    declaration.register = lambda kind: partial(bodies.setdefault, kind)
    return cast(ByType, declaration)


@cache
def _fingerprint(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(s for s in sources if b"@kernel" in s or b"intrinsic" in s))
