"""Scoring a prediction file. Unlike the official scorer, it insists that the ids match."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from common import metrics
from common.errors import MgtkitError, name_some
from common.io.cells import USUAL_COLUMNS, Columns, cell, parse_id, parse_label
from common.io.formats import TABLES, UNTYPED, format_of
from common.io.reader import read_table
from common.io.source import Source
from common.io.tables import column_key
from common.text.words import count_words

_HIGHEST_LABEL = {"A": 1, "B": 5}


class _Row(NamedTuple):
    label: int
    words: int | None


def _read(path: Path, columns: Columns) -> dict[str, _Row]:
    """Ids are compared as text, so 7 and "7" are the same."""
    source, rows = Source(path), []
    if (kind := format_of(source, expect_table=True)) not in TABLES:
        raise MgtkitError(f"{path} is not a table of ids and labels")
    label_key, id_key = column_key(columns.label or "label"), column_key(columns.id or "id")
    for position, (where, row) in enumerate(
        read_table(source, kind, lambda keys: label_key in keys)
    ):
        # As in `detect`, a file with no ids is numbered from 0.
        given = cell(where, row, id_key) if id_key in row or columns.id else position
        identifier = str(parse_id(where, given, untyped=kind in UNTYPED))
        label = parse_label(f"{where} (id {identifier})", cell(where, row, label_key))
        words = count_words(row["text"]) if isinstance(row.get("text"), str) else None
        rows.append((identifier, _Row(label, words)))
    if not rows:
        raise MgtkitError(f"{path} has no rows")
    counts = Counter(identifier for identifier, _ in rows)
    if repeated := [identifier for identifier, count in counts.items() if count > 1]:
        raise MgtkitError(f"{path}: duplicated ids: {name_some(repeated)}")
    return dict(rows)


def score_files(
    gold_path: Path,
    predicted_path: Path,
    subtask: str | None = None,
    columns: Columns = USUAL_COLUMNS,
) -> str:
    """The official scorer's lines. By default the highest gold label decides the subtask."""
    gold, predicted = _read(gold_path, columns), _read(predicted_path, USUAL_COLUMNS)
    highest = max(row.label for row in gold.values())
    subtask = subtask or next((s for s, top in _HIGHEST_LABEL.items() if highest <= top), "C")

    def out_of_range(rows: dict[str, _Row]) -> list[str]:
        return [
            f"{key} (label {row.label})"
            for key, row in rows.items()
            if key in gold
            and not 0
            <= row.label
            <= (_HIGHEST_LABEL.get(subtask, gold[key].words) or abs(row.label))
        ]

    faults = {
        f"{predicted_path}: missing ids": [key for key in gold if key not in predicted],
        f"{predicted_path}: unknown ids": [key for key in predicted if key not in gold],
        f"{gold_path}: labels out of range for subtask {subtask}, at ids": out_of_range(gold),
        f"{predicted_path}: labels out of range for subtask {subtask}, at ids": out_of_range(
            predicted
        ),
    }
    if found := [f"{fault}: {name_some(ids)}" for fault, ids in faults.items() if ids]:
        raise MgtkitError("\n".join(found))
    labels = [row.label for row in gold.values()], [predicted[key].label for key in gold]
    if subtask == "C":
        error = metrics.mean_absolute_error(*labels)
        return f"Number of samples: {len(gold)}\nMean Absolute Error={error:.5f}"
    macro, micro = metrics.macro_f1(*labels), metrics.accuracy(*labels)
    return f"macro-F1={macro:.5f}\tmicro-F1={micro:.5f}\taccuracy={micro:.5f}"
