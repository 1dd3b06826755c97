"""`voxkiln check`."""

from __future__ import annotations

import argparse
import dataclasses

from .session import Session


def describe(parser: argparse.ArgumentParser) -> None:
    """It has no arguments of its own."""


def run(arguments: argparse.Namespace, session: Session) -> None:
    with session.timed() as device:
        report = device.check(lambda _: session.progress(0))
    session.report["results"] = [dataclasses.asdict(result) for result in report.results]
    session.text = str(report)
