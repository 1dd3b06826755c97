"""One run of the command: its device, outputs, clock, progress and report."""

from __future__ import annotations

import json
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._calls import Error
from ..device import Device, default_device
from ..io.outputs import Outputs

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if name in dir(signal)
]


class Session:
    def __init__(self, selector: str | None, outputs: Outputs) -> None:
        self.outputs = outputs
        #: The keys that follow `device` and `seconds`.
        self.report: dict[str, Any] = {}
        #: What people read in place of the report's lines, if not those.
        self.text: str | None = None
        self._seconds = 0.0
        self._is_interrupted = False
        self._defers_signals = False
        # The driver starts while the files are read.
        self._opened: Device | Error
        self._opening = threading.Thread(target=self._open, args=[selector], daemon=True)
        self._opening.start()

    @property
    def device(self) -> Device:
        self._opening.join()
        if isinstance(self._opened, Error):
            raise self._opened
        return self._opened

    @contextmanager
    def timed(self) -> Iterator[Device]:
        """Around the work from host memory to host memory."""
        device, start = self.device, time.perf_counter()
        with self._signals_deferred():
            yield device
        self._seconds += time.perf_counter() - start
        self._draw("    ")

    def progress(self, fraction: float) -> None:
        self._draw(f"{fraction:.0%}")
        self._heed_signals()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """A signal then ends the run in an exception, which removes the unfinished outputs."""

        def interrupt(*_: object) -> None:
            is_first, self._is_interrupted = not self._is_interrupted, True
            if is_first and not self._defers_signals:
                self._heed_signals()

        heard = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        before = {number: signal.signal(number, interrupt) for number in heard}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def finish(self, as_json: bool) -> None:
        """Moves the outputs into place, and prints the report."""
        report = {"device": self.device.info.name, "seconds": self._seconds, **self.report}
        text = json.dumps(_finite(report)) if as_json else self.text or _lines(report)

        def announce() -> None:
            try:
                print(text, flush=True)
            except OSError as error:
                raise Error(f"standard output cannot be written: {error.strerror}") from None

        self._defers_signals = True
        self._heed_signals()
        self.outputs.commit(announce)

    def _open(self, selector: str | None) -> None:
        try:
            self._opened = Device(selector) if selector else default_device()
        except Error as error:
            self._opened = error

    @contextmanager
    def _signals_deferred(self) -> Iterator[None]:
        """An exception cannot cross the library, so it waits for the next call of `progress`."""
        self._defers_signals = True
        try:
            yield
        finally:
            self._defers_signals = False
        self._heed_signals()

    def _heed_signals(self) -> None:
        if self._is_interrupted:
            raise KeyboardInterrupt

    @staticmethod
    def _draw(text: str) -> None:
        if sys.stderr.isatty():
            print(text, end="\r", file=sys.stderr, flush=True)


def _finite(value: Any) -> Any:
    """JSON has no infinity, which the end of a window may be, and no NaN. They become null."""
    return json.loads(json.dumps(value), parse_constant=lambda _: None)


def _lines(report: dict[str, Any]) -> str:
    def shown(value: object) -> str:
        if isinstance(value, float):
            return f"{value:g}"
        return (
            value if isinstance(value, str) else json.dumps(_finite(value), separators=(",", ":"))
        )

    # The active set's history has thousands of numbers, which only a program would read.
    return "\n".join(f"{key}: {shown(report[key])}" for key in report if key != "active_counts")
