"""Writes the benchmark's JSON into the performance page, and draws its chart.

Each file replaces the page's figures for its kind of device, lavapipe or a GPU.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import chart
import targets
import text
from table import JOBS, Table

PAGE = Path(__file__).parents[1] / "docs/performance.md"


def _wins(table: Table) -> list[list[str]]:
    cells = [["Job", "Case", "Peer", "Quicker by", "Its accuracy", "Ours"]]
    for result in table.results:
        for peer in result.peers():
            if (speedup := result.speedup(peer)) and speedup < 1:
                theirs, ours = (
                    text.accuracy(result.measure, r.accuracy) for r in (peer, result.rows[0])
                )
                theirs += "" if result.is_as_accurate(peer) else ", which is worse"
                cells.append([result.job, result.name, peer.who, text.times(speedup), theirs, ours])
    return cells


def _job(table: Table, job: str) -> Iterator[str]:
    results = [result for result in table.results if result.job == job]
    rows, kernels = [["Case", *text.ROW_HEADS]], [["Case", *text.KERNEL_HEADS]]
    for result in results:
        name = f"{result.size.capitalize()}: {result.name}"
        hot = text.kernels(result) if result.size in ("usual", "large") else []
        for cells, lines in (rows, text.rows(result)), (kernels, hot):
            cells += [["" if index else name, *line] for index, line in enumerate(lines)]
    if results:
        yield f"### {JOBS[job]}"
        yield from (text.markdown(cells) for cells in (rows, kernels) if len(cells) > 1)
    absent = {
        f"{who} ({why.partition(':')[0]})" for one in results for who, why in one.absent.items()
    }
    if absent:
        yield f"Not run in some cases: {', '.join(sorted(absent))}."


def paragraphs(table: Table, picture: str) -> Iterator[str]:
    dates = sorted({result.date for result in table.results})
    yield (
        f"{text.hardware(table.machine)} A copy on the device moves {table.bandwidth / 1e9:.3g} "
        f"GB/s, counting bytes read and written. Measured on {', '.join(dates)}."
    )
    yield f"![Each peer's time as a multiple of Voxkiln's]({picture})"
    yield "### Targets"
    yield text.markdown(targets.lines(table, table.machine.is_gpu))
    yield "### Where a peer wins"
    wins = _wins(table)
    yield text.markdown(wins) if len(wins) > 1 else "No peer that ran was quicker."
    for job in JOBS:
        yield from _job(table, job)
    if table.sweeps:
        yield "### Sizes of workgroup"
        yield text.markdown(text.sweep(table.sweeps))


def _replaced(page: str, kind: str, content: str) -> str:
    found = re.search(f"<!-- begin {kind} -->(.*)<!-- end {kind} -->", page, re.S)
    if not found:
        sys.exit(f"The page lacks the markers <!-- begin {kind} --> and <!-- end {kind} -->.")
    return f"{page[: found.start(1)]}\n\n{content}\n\n{page[found.end(1) :]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, nargs="+", help="from run.py's --json")
    parser.add_argument("--page", type=Path, default=PAGE, help="the charts go beside it")
    arguments = parser.parse_args()
    page = arguments.page.read_text("utf-8")
    for path in arguments.figures:
        table = Table.load(path)
        if not table.results:
            sys.exit(f"{path} holds no results.")
        kind, name = (
            ("gpu", "performance-gpu.png")
            if table.machine.is_gpu
            else ("lavapipe", "performance.png")
        )
        page = _replaced(page, kind, "\n\n".join(paragraphs(table, name)))
        chart.draw(table, arguments.page.with_name(name))
    if re.search(r"<!-- begin gpu -->\s*\*\*No GPU", page):
        unmeasured = text.markdown(targets.lines(None, for_gpu=True))
        page = _replaced(page, "gpu", f"**No GPU figure has been measured.**\n\n{unmeasured}")
    arguments.page.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
