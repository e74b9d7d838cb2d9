"""How kernels are compiled and cached, and the clock they read."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config
_PACKAGE = Path(__file__).parent
_KERNEL_IMPORT = re.compile(rb"^from beliefd\.([\w.]*kernels[\w.]*) import", re.MULTILINE)


def _remove_copy(copy: Path, maker: int) -> None:
    # A forked worker inherits this call, and must leave the folder to the others.
    if os.getpid() == maker:
        shutil.rmtree(copy, ignore_errors=True)


@cache
def cache_root() -> Path:
    """A temporary copy, if the usual folder cannot be written: Numba would not even read it."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or os.path.join(user_cache, "beliefd"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        copy = Path(tempfile.mkdtemp(prefix="beliefd-kernels-"))
        atexit.register(_remove_copy, copy, os.getpid())
        with suppress(OSError):
            for file in root.glob("*/*/*.nb?"):
                (target := copy / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
        return copy
    return root


@cache
def _sources_digest(module: Path) -> str:
    """Covers the kernels that a module imports: Numba itself misses an edit to a callee in another file."""
    source = module.read_bytes()
    names = (name.decode().replace(".", "/") for name in _KERNEL_IMPORT.findall(source))
    callees = "".join(_sources_digest(_PACKAGE / f"{name}.py") for name in names)
    compiler = numba.__version__.encode() + Path(__file__).read_bytes()
    return hashlib.sha256(compiler + source + callees.encode()).hexdigest()[:16]


class _Effort(NamedTuple):
    """The settings NUMBA_OPT and NUMBA_LOOP_VECTORIZE."""

    level: int
    vectorises: bool


_FULL = _Effort(_config.OPT, _config.LOOP_VECTORIZE)
_efforts: dict[Callable[..., Any], _Effort] = {}


class _EffortSwitch(event.Listener):
    """Numba has one effort for a whole process, so we set each kernel's while it is being compiled."""

    def __init__(self) -> None:
        # A callee is compiled in the middle of its caller. Numba's lock keeps other threads out.
        self._outer: list[_Effort] = []

    def on_start(self, compiling: event.Event) -> None:
        self._outer.append(outer := _Effort(_config.OPT, _config.LOOP_VECTORIZE))
        _config.OPT, _config.LOOP_VECTORIZE = _efforts.get(compiling.data["dispatcher"], outer)

    def on_end(self, _compiling: event.Event) -> None:
        _config.OPT, _config.LOOP_VECTORIZE = self._outer.pop()


event.register("numba:compile", _EffortSwitch())


class _Compiler:
    def __init__(self, effort: _Effort = _FULL, **options: Any) -> None:
        self._effort = effort
        self._options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def __call__(self, function: Function) -> Function:
        # Numba reads the folder while it decorates. Any other code in the process keeps its own.
        usual = _config.CACHE_DIR
        _config.CACHE_DIR = str(cache_root() / _sources_digest(Path(function.__code__.co_filename)))
        try:
            compiled = cast(Function, numba.njit(**self._options)(function))
        finally:
            _config.CACHE_DIR = usual
        _efforts[compiled] = self._effort
        return compiled


# Called from Python.
entry_point = _Compiler(cache=True)
# The same, for one that allocates nothing: see `kernel`.
bare_entry_point = _Compiler(cache=True, _nrt=False, fastmath={"contract"})
# Called from other kernels only.
allocating = _Compiler(no_cpython_wrapper=True)
# Allocates nothing, so it can skip reference counting, which would cost more than the work of a small step.
kernel = _Compiler(no_cpython_wrapper=True, _nrt=False, fastmath={"contract"})
# The same, as a part of each caller. It is optimised there, so doing that on its own would be wasted.
inlined = _Compiler(
    _Effort(0, False), no_cpython_wrapper=True, _nrt=False, fastmath={"contract"}, forceinline=True
)
# Pasted into its caller before typing: without reference counts, a function cannot return a slice.
# Also for any between an entry point and the planner or `run`, which Numba compiles anew in each caller.
pasted = _Compiler(inline="always")


def unvectorised(compiled: Function) -> Function:
    """Goes above one of those, on a large kernel that only directs others, and makes it quicker to compile.

    Its `inlined` callees are a part of it. A loop that should be vectorised belongs in a `kernel`.
    """
    _efforts[compiled] = _Effort(min(_FULL.level, 2), False)
    return compiled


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
