"""Whether the recorded comparison is of the models that ship, and keeps what the docs promise."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import RECORDED, read_results
from systems import registry

RECORDED_COMPARISON = RECORDED / "unified"


def comparisons(folder: Path = RECORDED_COMPARISON) -> Iterator[str | None]:
    """For each promise: its fault, or None."""
    from mgtkit.detector import load

    (run,) = read_results(folder)
    cells = {(each.table, each.row, each.column): each for each in run.measurements}

    def value(*place: str) -> float:
        return cells[place].value or 0  # type: ignore[index]

    def missed(name: str) -> float:
        return 1 - value("sealed", name, "machine texts caught")

    promises = {
        f"{name} is the model that was measured": load(registry.SHIPPED_FOLDER / name).fingerprint
        == cells["sealed", name, "AUC"].provenance["signature"]
        for name in registry.SHIPPED
    }
    promises |= {
        "unified misses half as many as binoculars": missed("unified") <= missed("binoculars") / 2,
        "unified-fast misses fewer than binoculars": missed("unified-fast") < missed("binoculars"),
        "unified flags 1.5% of humans at most": value("sealed", "unified", "human texts flagged")
        <= 0.015,
    }
    for promise, kept in promises.items():
        yield None if kept else f"not so in {folder.name}/results.json: {promise}"
