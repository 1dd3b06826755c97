"""`voxkiln devices`."""

from __future__ import annotations

import argparse
import dataclasses

from ..device import devices
from .session import Session


def describe(parser: argparse.ArgumentParser) -> None:
    """It has no arguments of its own."""


def run(arguments: argparse.Namespace, session: Session) -> None:
    with session.timed():
        found = devices()
    session.report["devices"] = [dataclasses.asdict(device) for device in found]
    session.text = "\n".join(f"{d.index}: {d.name} [{d.kind}, {d.driver}]" for d in found)
