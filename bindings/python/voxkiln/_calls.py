"""Statuses, handles, structs and runs: what every call into the library needs."""

from __future__ import annotations

import ctypes
import signal
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from ._library import c

#: Hears how much of a job is done, from 0 to 1. An exception from it cancels the job.
Progress = Callable[[float], object]


class Error(RuntimeError):
    """A call failed. The message names the cause."""


class ArgumentError(Error, ValueError):
    """An argument is wrong, or past a documented limit."""


class NoDeviceError(Error):
    """No Vulkan device can be used."""


class NoResultError(Error):
    """The job ran, and found no answer that can be trusted."""


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out."""


_ERRORS = {
    c.ERROR_ARGUMENT: ArgumentError,
    c.ERROR_NO_DEVICE: NoDeviceError,
    c.ERROR_NO_RESULT: NoResultError,
    c.ERROR_OUT_OF_MEMORY: OutOfMemoryError,
}


def check(status: int) -> None:
    if status != c.OK:
        raise _ERRORS.get(status, Error)(c.last_error().decode())


class Handle:
    """Owns one of the library's objects."""

    def __init__(self, kind: str, make: Callable[..., int], *arguments: object) -> None:
        self._kind, self._as_parameter_ = kind, get(ctypes.c_void_p, make, *arguments)
        finalizer = weakref.finalize(self, getattr(c, f"{kind}_destroy"), self._as_parameter_)
        # Daemon threads and other exit handlers may still be using it.
        finalizer.atexit = False

    def __copy__(self) -> Handle:
        """What never changes is its own copy, as a tuple is."""
        if self._kind not in ("device", "image", "transform"):
            raise TypeError(f"a {type(self).__name__} cannot be copied; make another")
        return self

    def __deepcopy__(self, _memo: object) -> Handle:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"a {type(self).__name__} cannot be pickled, as it is on this process's device; "
            "pass arrays instead"
        )


def get(kind: Any, function: Callable[..., int], *arguments: object) -> Any:
    """What a function writes to its last parameter."""
    result = kind()
    check(function(*arguments, ctypes.byref(result)))
    return result


def get_sized(kind: Any, function: Callable[..., int], *arguments: object) -> Any:
    """The struct that a function fills in, given its size."""
    result = kind()
    check(function(*arguments, ctypes.byref(result), ctypes.sizeof(result)))
    return result


def get_list(kind: Any, function: Callable[..., int], handle: Handle, capacity: int) -> list[Any]:
    array = (kind * capacity)()
    return list(array[: get(ctypes.c_uint64, function, handle, array, capacity).value])


def options(name: str, **members: object) -> Any:
    """A pointer to an option struct. Members that are None keep their defaults."""
    made = get_sized(getattr(c, f"{name}_options"), getattr(c, f"{name}_options_init"))
    for member, value in members.items():
        if value is not None:
            setattr(made, member, value)
    return ctypes.byref(made)


def constant(argument: str, prefix: str, name: str) -> int:
    """The value of an enum's member, given as in "level-set"."""
    known = {
        key.removeprefix(prefix).lower().replace("_", "-"): int(value)
        for key, value in vars(c).items()
        if key.startswith(prefix)
    }
    if name not in known:
        raise ArgumentError(f"{argument}: {name!r} is not one of {', '.join(known)}")
    return known[name]


def count(argument: str, value: int | None) -> int | None:
    """A positive number, which ctypes would otherwise wrap around."""
    if value is not None and not 0 < value < 2**32:
        raise ArgumentError(f"{argument}: {value} is not a positive 32-bit number")
    return value


@contextmanager
def _interrupts_into(raised: list[BaseException]) -> Iterator[None]:
    """ctypes would swallow a KeyboardInterrupt that surfaced on entering a callback."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: raised.append(KeyboardInterrupt()))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def cancellable(call: Callable[[Callable[..., int]], int], hear: Callable[[Any], object]) -> None:
    """Makes a call that takes a callback. Ctrl-C or an exception from `hear` cancels it."""
    raised: list[BaseException] = []

    def callback(_user: int, news: object) -> int:
        try:
            hear(news)
        except BaseException as error:
            raised.append(error)
        return len(raised)

    with _interrupts_into(raised):
        status = call(callback)
    if raised:
        raise raised[0]
    check(status)


def run(
    function: Callable[..., int], handle: Handle, steps: int | None, progress: Progress | None
) -> bool:
    """Runs a job, and returns whether it has finished."""
    finished = ctypes.c_int32()

    def call(hear: Callable[..., int]) -> int:
        how = options("run", max_steps=count("steps", steps), progress=c.progress_callback(hear))
        return function(handle, how, ctypes.byref(finished))

    cancellable(call, (lambda _: None) if progress is None else progress)
    return bool(finished.value)
