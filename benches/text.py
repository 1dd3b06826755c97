"""Results as cells of text, for the terminal and for the manual."""

from __future__ import annotations

from collections.abc import Sequence

from table import Machine, Measure, Result

Cells = Sequence[Sequence[str]]
ROW_HEADS = ["Who", "Time", "Resident", "First call", "Accuracy", "Host MB", "Device MB"]
KERNEL_HEADS = ["Kernel", "Calls", "Time", "Of the job", "MB moved", "Of copy bandwidth"]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return (
        f"{1e3 * seconds:.3g} ms"
        if seconds < 0.0995
        else f"{seconds:.{2 if seconds < 10 else 1}f} s"
    )


def accuracy(measure: Measure, value: float) -> str:
    error = f"error {value:.3f}" if value >= 0.01 else f"error {value:.1e}"
    return {"Dice": f"Dice {value:.3f}", "mm": f"{value:.3f} mm", "error": error}[measure]


def times(speedup: float) -> str:
    """As in "2.5x" for a speedup of 2.5 or of 0.4."""
    factor = max(speedup, 1 / speedup)
    return f"{factor:.{2 if factor < 3 else 1 if factor < 10 else 0}f}x"


def _megabytes(count: int | None) -> str:
    return "" if count is None else f"{count / 1e6:,.{int(count < 1e7)}f}"


def hardware(machine: Machine) -> str:
    warning = (
        "" if machine.is_gpu else " It runs the shaders on the CPU, so none of these is a GPU time."
    )
    return (
        f"The device is {machine.device} with {machine.driver}, "
        f"and the host has {machine.cores} cores ({machine.processor}).{warning}"
    )


def rows(result: Result) -> list[list[str]]:
    """Under `ROW_HEADS`."""
    cells = []
    for row in result.rows:
        is_resident, plan = row.span == "resident", row.phases.get("plan")
        time = "" if is_resident else duration(row.seconds)
        resident = duration(row.seconds if is_resident else row.resident_seconds)
        first = "" if row.span == "process" else duration(row.first_seconds)
        cells.append(
            [
                row.who + (" (process)" if row.span == "process" else ""),
                time,
                resident,
                first + (f" (plan {duration(plan)})" if plan else ""),
                accuracy(result.measure, row.accuracy),
                _megabytes(row.host_bytes),
                _megabytes(row.device_bytes),
            ]
        )
    return cells


def kernels(result: Result) -> list[list[str]]:
    """Under `KERNEL_HEADS`."""
    return [
        [
            kernel.name,
            str(kernel.calls),
            duration(kernel.seconds),
            f"{kernel.share_of_job:.0%}",
            _megabytes(kernel.bytes) if kernel.bytes else "not counted",
            f"{kernel.share_of_bandwidth:.0%}" if kernel.share_of_bandwidth else "",
        ]
        for kernel in result.kernels
    ]


def sweep(results: Sequence[Result]) -> list[list[str]]:
    """Resident times, under a heading."""
    heads = ["Job", "Case", *(row.settings for row in results[0].rows)]
    return [heads] + [
        [
            one.job,
            one.name,
            *(
                f"{duration(row.resident_seconds)}, {accuracy(one.measure, row.accuracy)}"
                for row in one.rows
            ),
        ]
        for one in results
    ]


def aligned(cells: Cells) -> str:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, line, widths)) for line in cells)
    return "\n".join(f"  {line.rstrip()}" for line in lines)


def markdown(cells: Cells) -> str:
    heads, *lines = (f"| {' | '.join(line)} |" for line in cells)
    return "\n".join([heads, "|---" * len(cells[0]) + "|", *lines])
