"""The one way a function becomes machine code."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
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
    folder = Path(function.__code__.co_filename).parent
    stamp = _fingerprint(folder) ^ _fingerprint(Path(__file__).parent) >> 1
    function.__qualname__ += f"_{stamp:x}{'_checked' if numba.config.BOUNDSCHECK else ''}"
    try:
        return cast(Any, compile_lazily(cache=True)(function))
    except RuntimeError:  # No folder is writable.
        return compile_lazily()(function)


@cache
def _fingerprint(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(s for s in sources if b"@kernel" in s or b"intrinsic" in s))
