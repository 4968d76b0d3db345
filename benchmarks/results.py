"""Measured values, and the folder that one run of one paper leaves."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from common.errors import MgtkitError

RECORDED = Path(__file__).with_name("recorded")
RESULTS_FILE = "results.json"
FORMAT_VERSION = 1

Basis = Literal["reproduced", "replayed", "stand-in", "measured", "quoted", "not-run"]


class Key(NamedTuple):
    paper: str
    table: str
    row: str
    column: str


@dataclass(frozen=True)
class Measurement:
    table: str
    row: str
    column: str
    basis: Basis
    value: float | None = None
    n: int | None = None
    interval: list[float] | None = None
    """95%, from resampling texts."""
    spread: float | None = None
    """The standard deviation over seeds."""
    note: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)


@dataclass
class Results:
    paper: str
    profile: str
    smoke_test: bool
    folder: Path
    measurements: list[Measurement] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    """The caption of each PNG file in the folder."""

    def key(self, measurement: Measurement) -> Key:
        return Key(self.paper, measurement.table, measurement.row, measurement.column)

    def to_json(self) -> str:
        """One measurement a line, so that a new recording makes a readable diff."""
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        del fields["folder"]
        lines = ",\n".join(json.dumps(each, allow_nan=False) for each in fields.pop("measurements"))
        return f'{json.dumps(fields)[:-1]}, "measurements": [\n{lines}\n]}}\n'


def read_results(folder: Path = RECORDED) -> list[Results]:
    """Every run at or below a folder."""
    runs = []
    for path in sorted(folder.rglob(RESULTS_FILE)):
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format_version")) != FORMAT_VERSION:
                raise MgtkitError(f"{path} has format {version}, from a newer mgtkit")
            fields["measurements"] = [Measurement(**each) for each in fields["measurements"]]
            runs.append(Results(folder=path.parent, **fields))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise MgtkitError(f"{path} is not a results file of mgtkit ({error!r})") from error
    return runs
