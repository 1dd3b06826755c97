"""Files that appear together or not at all, and never in an input's place."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import File, FileError, about, as_path


class Outputs:
    """A group of outputs. Each is written in a hidden folder beside its place, and all move there
    when the `with` block ends without an exception."""

    def __init__(self) -> None:
        self._inputs: dict[tuple[int, int], File] = {}
        self._reserved: dict[str, Path] = {}
        #: Each hidden folder, and the name of the output that it holds.
        self._staged: dict[Path, Path] = {}

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.commit()
        finally:
            self._discard()

    def protect(self, inputs: Iterable[File]) -> None:
        """No output may replace these files, under whatever name."""
        self._inputs.update((_identity(file), file) for file in inputs)
        for target in self._reserved.values():
            with _writing(target):
                self._require_replaceable(target)

    def reserve(self, files: Iterable[File]) -> None:
        """Checks, before any work is done, that these files can be written."""
        for target in map(as_path, files):
            with _writing(target):
                os.rmdir(_hidden_folder(target))
                self._require_replaceable(target)
                # Windows and macOS take names that differ in case alone for one.
                name = str(target.parent.resolve() / target.name).casefold()
                if name in self._reserved:
                    raise FileError("two outputs would both write it")
                self._reserved[name] = target

    def write(self, path: File, writer: Callable[[Path], object]) -> None:
        """`writer` gets a path of the same name in an empty folder, and may add files beside it."""
        target = as_path(path)
        with _writing(target):
            folder = _hidden_folder(target)
            self._staged[folder] = target
            writer(folder / target.name)

    def commit(self, announce: Callable[[], object] = lambda: None) -> None:
        """Moves the files into place. If that or `announce` fails, the old ones return."""
        moves: list[tuple[Path, Path]] = []

        def move(source: Path, destination: Path) -> None:
            source.replace(destination)
            moves.append((source, destination))

        try:
            for folder, output in self._staged.items():
                for number, file in enumerate(sorted(folder.iterdir())):
                    target = output.with_name(file.name)
                    with _writing(target):
                        self._require_replaceable(target)
                        if os.path.lexists(target):
                            move(target, folder / f".old{number}")
                        move(file, target)
            announce()
        except BaseException:
            # An old file that cannot return must outlive its hidden folder's removal.
            staged, self._staged = self._staged, {}
            for source, destination in reversed(moves):
                destination.replace(source)
            self._staged = staged
            raise
        finally:
            self._discard()

    def _require_replaceable(self, target: Path) -> None:
        try:
            identity = _identity(target)
        except FileNotFoundError:
            return
        if identity in self._inputs:
            raise FileError(f"it would replace the input {self._inputs[identity]}")
        if not target.is_file():
            raise FileError("it is a folder" if target.is_dir() else "it is not a regular file")
        if not os.access(target, os.W_OK):
            raise FileError(os.strerror(errno.EACCES))

    def _discard(self) -> None:
        while self._staged:
            shutil.rmtree(self._staged.popitem()[0], ignore_errors=True)


def write_aside(path: File, writer: Callable[[Path], object], outputs: Outputs | None) -> None:
    """Writes one output, as part of a group or else by itself."""
    if outputs is not None:
        outputs.write(path, writer)
    else:
        with Outputs() as alone:
            alone.write(path, writer)


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    with about(f"{target} cannot be written"):
        yield


def _hidden_folder(target: Path) -> Path:
    """On Windows, files from a private folder of `tempfile`'s would stay closed to other users."""
    folder = target.parent / f".voxkiln-{os.urandom(6).hex()}"
    folder.mkdir()
    return folder


def _identity(file: File) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_dev, status.st_ino
