"""The `voxkiln` command."""

from __future__ import annotations

import argparse
import importlib
import logging
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from .. import __version__
from .._calls import Error
from ..io.errors import AmbiguousFileError
from ..io.outputs import Outputs
from .arguments import UsageError
from .session import Session

_FAILED, _MISUSED = 1, 2
# Each has a module here with `describe(parser)` and `run(arguments, session)`.
_SUBCOMMANDS = {
    "devices": "List the devices, best first",
    "check": "Run each job against a known answer on the device",
    "register": "Find the transform from FIXED to MOVING",
    "apply": "Resample an image through saved transforms",
    "map": "Map points through saved transforms",
    "convert": "Save transforms as one, in another format",
    "segment": "Grow a region from seeds",
    "nufft": "The non-uniform FFT",
    "density": "A trajectory's density compensation",
    "recon": "Reconstruct an image from non-Cartesian k-space",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        # Otherwise the value in "--window -150,-50" would pass for an option.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)", re.IGNORECASE)
        self.add_argument("--json", action="store_true", help="Print the report as one JSON object")
        self.add_argument(
            "--device", help="An index or part of a name. Default: VOXKILN_DEVICE, or the best"
        )
        self.add_argument(
            "-v", "--verbose", action="store_true", help="Log plans and levels to standard error"
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nTry {self.prog} --help.")


def _parse(words: Sequence[str]) -> tuple[Any, argparse.Namespace]:
    """The subcommand's module, which alone is imported, and its arguments."""
    parser = _Parser(
        prog="voxkiln",
        description="Registration, segmentation and MRI reconstruction on any vendor's GPU.\n"
        "Voxkiln is research software, not a certified medical device.",
        epilog="Subcommands:\n"
        + "\n".join(f"  {name:12}{summary}" for name, summary in _SUBCOMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("words", nargs=argparse.PARSER, metavar="SUBCOMMAND", help="See below")
    arguments = parser.parse_args(words)
    name, *rest = arguments.words
    if name not in _SUBCOMMANDS:
        parser.error(f"{name} is not one of the subcommands: {', '.join(_SUBCOMMANDS)}")
    module = importlib.import_module(f".{name}", __name__)
    parser = _Parser(prog=f"voxkiln {name}", description=_SUBCOMMANDS[name])
    module.describe(parser)
    return module, parser.parse_intermixed_args(rest, arguments)


def _run(words: Sequence[str]) -> None:
    subcommand, arguments = _parse(words)
    logging.getLogger("voxkiln").setLevel(logging.DEBUG if arguments.verbose else logging.WARNING)
    with Outputs() as outputs:
        session = Session(arguments.device, outputs)
        with session.interruptible():
            subcommand.run(arguments, session)
            session.finish(arguments.json)


def main(words: Sequence[str]) -> int:
    """Runs the command on the words after its name, and returns its exit status."""
    log, messages = logging.getLogger("voxkiln"), logging.StreamHandler()
    messages.setFormatter(logging.Formatter("voxkiln: %(message)s"))
    log.addHandler(messages)
    try:
        _run(words)
        return 0
    except UsageError as error:
        log.error("%s", error)
        return _MISUSED
    except AmbiguousFileError as error:
        option = error.option.replace("_", "-")
        log.error("%s; choose with --%s (%s)", error.cause, option, error.choices)
    except Error as error:
        log.error("%s", error)
    except MemoryError:
        log.error("the host's memory ran out")
    except ModuleNotFoundError as error:
        log.error('%s; pip install "voxkiln[files]" installs what files need', error)
    except KeyboardInterrupt:
        log.error("interrupted")
    finally:
        log.removeHandler(messages)
    return _FAILED


def run_as_program() -> NoReturn:
    status = main(sys.argv[1:])
    with suppress(OSError):
        sys.stderr.flush()
    # All is written, and unloading the driver and the libraries would only take time.
    os._exit(status)
