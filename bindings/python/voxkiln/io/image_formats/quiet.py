"""Keeps the libraries' own complaints from the user, who gets one message instead."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STANDARD_ERROR = 2
# Both the warning filters and the descriptor belong to the whole process.
_lock = threading.RLock()


@contextmanager
def quietly() -> Iterator[None]:
    """Drops Python's warnings, and what C libraries such as libtiff print on standard error."""
    with _lock, warnings.catch_warnings(), ExitStack() as restore:
        warnings.simplefilter("ignore")
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # A host may have closed it.
            saved = os.dup(_STANDARD_ERROR)
            restore.callback(os.close, saved)
            restore.callback(os.dup2, saved, _STANDARD_ERROR)
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
        yield
