"""Runs the `voxkiln` command on what one of Slicer's generated panels passes."""

from __future__ import annotations

import sys
from typing import NoReturn

from voxkiln.command import main

Options = list[tuple[str, str]]


def arguments() -> tuple[Options, list[str]]:
    """Slicer passes each flag with one value, and then the arguments that have an index."""
    words, options = sys.argv[1:], []
    while len(words) > 1 and words[0].startswith("--"):
        flag, value, *words = words
        if flag == "--refusal":
            sys.exit(value)
        options.append((flag.removeprefix("--"), value))
    return options, words


def launch(command: str, options: Options, files: list[str]) -> NoReturn:
    """The last file is the output. A description's flags have `_`, as they cannot have `-`."""
    *inputs, output = files
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options]
    sys.exit(main([command, *inputs, f"--output={output}", *flags]))
