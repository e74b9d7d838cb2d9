"""How kernels are compiled and cached, and the clock they read."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


_PACKAGE = Path(__file__).parent
_KERNEL_IMPORT = re.compile(rb"^from beliefd\.([\w.]*kernels[\w.]*) import", re.MULTILINE)


@cache
def _cache_root() -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or os.path.join(user_cache, "beliefd"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return Path(tempfile.mkdtemp(prefix="beliefd-kernels-"))
    return root


@cache
def _sources_digest(module: Path) -> str:
    """Covers the kernels that a module imports: Numba itself misses an edit to a callee in another file."""
    source = module.read_bytes()
    names = (name.decode().replace(".", "/") for name in _KERNEL_IMPORT.findall(source))
    callees = "".join(_sources_digest(_PACKAGE / f"{name}.py") for name in names)
    return hashlib.sha256(Path(__file__).read_bytes() + source + callees.encode()).hexdigest()[:16]


class _Compiler:
    def __init__(self, **options: Any) -> None:
        self._options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def __call__(self, function: Function) -> Function:
        # Numba reads the folder while it decorates. Any other code in the process keeps its own.
        config: Any = numba.config
        usual = config.CACHE_DIR
        config.CACHE_DIR = str(_cache_root() / _sources_digest(Path(function.__code__.co_filename)))
        try:
            return cast(Function, numba.njit(**self._options)(function))
        finally:
            config.CACHE_DIR = usual


# Called from Python.
entry_point = _Compiler(cache=True)
# The same, for one that allocates nothing: see `kernel`.
bare_entry_point = _Compiler(cache=True, _nrt=False, fastmath={"contract"})
# Called from other kernels only.
allocating = _Compiler(no_cpython_wrapper=True)
# Allocates nothing, so it can skip reference counting, which would cost more than the work of a small step.
kernel = _Compiler(no_cpython_wrapper=True, _nrt=False, fastmath={"contract"})
inlined = _Compiler(no_cpython_wrapper=True, _nrt=False, fastmath={"contract"}, forceinline=True)
# Pasted into its caller before typing: without reference counts, a function cannot return a slice.
# Also for any between an entry point and the planner or `run`, which Numba compiles anew in each caller.
pasted = _Compiler(inline="always")


# For a starting value or an argument: given a bare constant, Numba compiles the callee once more for it.
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
NO: Any = np.False_
YES: Any = np.True_

_MONOTONIC = time.CLOCK_MONOTONIC
# Every deadline is on this clock. `time.monotonic()` is another on macOS, where it stands still in sleep.
clock = partial(time.clock_gettime, _MONOTONIC)
_clock_gettime = types.ExternalFunction("clock_gettime", types.intc(types.intc, types.CPointer(types.int64)))


@intrinsic
def _stack_timespec(_typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.int64), size=2)

    return types.CPointer(types.int64)(), generate


@kernel
def now() -> float:
    """`clock()`, without taking the interpreter's lock."""
    moment: Any = _stack_timespec()  # type: ignore[call-arg]
    _clock_gettime(_MONOTONIC, moment)
    return moment[0] + moment[1] * 1e-9
