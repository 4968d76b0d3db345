"""What the papers report, and whether our values agree with it."""

import csv
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.results import Key, Results

PAPERS: dict[str, Any] = tomllib.loads(Path(__file__).with_name("papers.toml").read_text("utf-8"))


class Reported(NamedTuple):
    printed: str
    """As in the paper; an upper bound starts with "<"."""
    spread: str
    tolerance: float | None
    """None for a value that nobody can rerun."""

    @property
    def rounding(self) -> float:
        """Half a unit of the last printed digit."""
        return float(0.5 * 10 ** -len(self.printed.partition(".")[2]))

    def agrees_with(self, value: float, tolerance: float) -> bool:
        """A surprising gain fails too: it may be leakage."""
        difference = value - float(self.printed.lstrip("<"))
        return (
            difference if self.printed.startswith("<") else abs(difference)
        ) <= tolerance + 1e-12


@cache
def reported_values() -> dict[Key, Reported]:
    with Path(__file__).with_name("reported.csv").open(encoding="utf-8", newline="") as file:
        return {
            Key(row["paper"], row["table"], row["row"], row["column"]): Reported(
                row["value"],
                row["spread"],
                None if row["tolerance"] == "quoted" else float(row["tolerance"]),
            )
            for row in csv.DictReader(file)
        }


def comparisons(runs: Iterable[Results]) -> Iterator[str | None]:
    """For each `replayed` or `reproduced` cell that the paper reports: its fault, or None.

    A replay trains nothing, so it must match to the printed digits, unless it refits a threshold.
    """
    for run in runs:
        for each in run.measurements:
            reported = reported_values().get(run.key(each))
            if reported and each.value is not None and each.basis in ("replayed", "reproduced"):
                refitted = PAPERS[run.paper].get("replay_tolerances", {})
                replay = refitted.get(each.row) if "accuracy" in each.column else None
                tolerance = (
                    replay or reported.rounding
                    if each.basis == "replayed"
                    else reported.tolerance or 0
                )
                yield (
                    None
                    if reported.agrees_with(each.value, tolerance)
                    else f"{' / '.join(run.key(each))}: {each.basis} {each.value:g}, "
                    f"reported {reported.printed}, tolerance {tolerance:g}"
                )
