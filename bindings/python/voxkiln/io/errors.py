"""What can be wrong with a file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._calls import ArgumentError

File = str | os.PathLike[str]


class FileError(ArgumentError):
    """A file cannot be read or written. The message names it, and the cause."""


class AmbiguousFileError(FileError):
    """A file can be read in several ways, and the argument named `option` chooses among them.

    `choices` says what that may be, as in "0 to 5" or "sform or qform".
    """

    def __init__(self, cause: str, option: str, choices: str) -> None:
        super().__init__(cause, option, choices)
        self.cause, self.option, self.choices = cause, option, choices

    def __str__(self) -> str:
        return f"{self.cause}; choose with {self.option}= ({self.choices})"


def as_path(given: File) -> Path:
    """`Path` alone would take an empty name for the current folder."""
    if not os.fspath(given):
        raise FileError("a file's name is empty")
    return Path(given)


@contextmanager
def about(subject: File) -> Iterator[None]:
    """Puts a file's name in front of what goes wrong with it, or with the values that it holds."""
    try:
        yield
    except AmbiguousFileError as error:
        raise AmbiguousFileError(f"{subject}: {error.cause}", error.option, error.choices) from None
    except ArgumentError as error:
        raise FileError(f"{subject}: {error}") from error.__cause__
    except OSError as error:
        raise FileError(f"{subject}: {error.strerror or error}") from error
