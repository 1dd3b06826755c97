"""What the subcommands' arguments share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any, TypeVar

Number = TypeVar("Number", int, float)


class UsageError(Exception):
    """The command line is wrong in a way that the parser cannot see."""


def path(word: str) -> str:
    """A script's unset variable gives an empty name, which must not pass for a missing option."""
    if not word:
        raise argparse.ArgumentTypeError("the file's name is empty")
    return word


def numbers(kind: type[Number], form: str, most: int = 3) -> dict[str, Any]:
    """Arguments of `add_argument` for 2 to `most` numbers with commas between them."""

    def parse(word: str) -> tuple[Number, ...]:
        try:
            values = [float(part) for part in word.split(",")]
        except ValueError:
            values = []
        if not 2 <= len(values) <= most or (kind is int and not all(map(float.is_integer, values))):
            raise argparse.ArgumentTypeError(f"{word} is not of the form {form}")
        return tuple(map(kind, values))

    return {"type": parse, "metavar": form}


def one_of(*words: str) -> dict[str, Any]:
    """Arguments of `add_argument` for one of a few words."""
    listed = "{" + ",".join(words) + "}"

    def parse(word: str) -> str:
        if word not in words:
            raise argparse.ArgumentTypeError(f"{word} is not in {listed}")
        return word

    return {"type": parse, "metavar": listed}


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(word: str) -> int:
        if int(word) < least:
            raise argparse.ArgumentTypeError(f"{word} is less than {least}")
        return int(word)

    return whole_number


def add_output(parser: argparse.ArgumentParser, description: str) -> None:
    parser.add_argument("-o", "--output", type=path, required=True, help=description)


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that were named, so that the others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
