"""Draws each peer's time as a multiple of ours, for the usual and large cases."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import text
from table import JOBS, Result, Row, Table

_OURS, _THEIRS, _PALE = "#1f6fb2", "#d9730d", 0.3
_TICKS = (1 / 100, 1 / 10, 1, 10, 100)


def _bar(axes: Any, line: int, result: Result, peer: Row, speedup: float) -> None:
    colour, alpha = _OURS if speedup >= 1 else _THEIRS, 1 if result.is_as_accurate(peer) else _PALE
    axes.barh(line, speedup - 1, 0.7, left=1, color=colour, alpha=alpha)
    words = (
        f"{peer.who}: {text.duration(peer.seconds)} to our "
        f"{text.duration(peer.seconds / speedup)}, {text.times(speedup)}"
    )
    # On the side that the bar leaves free.
    side, offset = ("right", -5) if speedup >= 1 else ("left", 5)
    axes.annotate(words, (1, line), (offset, 0), textcoords="offset points", ha=side, va="center")


def draw(table: Table, path: Path) -> None:
    shown = [
        (result, [(peer, ratio) for peer in result.peers() if (ratio := result.speedup(peer))])
        for result in table.results
        if result.size in ("usual", "large")
    ]
    shown = [(result, peers) for result, peers in shown if peers]
    lines = sum(len(peers) + 1 for _, peers in shown)
    with matplotlib.rc_context({"font.size": 9, "svg.hashsalt": "voxkiln"}):
        figure = Figure((8.5, 1.7 + 0.21 * lines), layout="constrained")
        axes, line = figure.subplots(), 0
        for result, peers in shown:
            axes.axhspan(line - 0.5, line + 0.5, color="0.93", zorder=2.5)
            place = axes.get_yaxis_transform()
            title = f"{JOBS[result.job]}: {result.name}"
            axes.text(0.01, line, title, transform=place, va="center", weight="bold")
            for offset, (peer, speedup) in enumerate(peers, 1):
                _bar(axes, line + offset, result, peer, speedup)
            line += len(peers) + 1
        ratios = [max(ratio, 1 / ratio) for _, peers in shown for _, ratio in peers]
        reach = 1.2 * max([100, *ratios])
        axes.set(xscale="log", xlim=(1 / reach, reach), ylim=(max(line, 1) - 0.3, -0.5), yticks=[])
        axes.set_xticks(_TICKS, ["100x", "10x", "equal", "10x", "100x"])
        axes.set_xlabel("← the peer is quicker          Voxkiln is quicker →")
        axes.axvline(1, color="0.2", linewidth=0.8)
        machine = table.machine
        warning = "" if machine.is_gpu else "\nThe shaders ran on the CPU. These are not GPU times."
        axes.set_title(f"{machine.device}, {machine.cores} CPU cores{warning}")
        keys = [
            Patch(color=_OURS, label="Voxkiln is quicker"),
            Patch(color=_THEIRS, label="The peer is quicker"),
            Patch(color="0.3", alpha=_PALE, label="Pale: the peer is less accurate"),
        ]
        figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
        figure.savefig(path, dpi=110, metadata={"Software": None})
