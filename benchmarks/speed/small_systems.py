"""jelarson's speed and TueCICL's memory: python -m benchmarks.speed.small_systems"""

import tempfile
import time
from dataclasses import asdict, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psutil

import mgtkit
from benchmarks.reproduce import reproduce
from benchmarks.speed.worker import in_new_process, peak_memory
from common.data.document import SPLIT_NAMES, Sizes, Track, texts_of
from common.data.official import ROWS, OfficialFile
from common.data.sources import load_splits
from common.io.jsonl import write_rows
from mgtkit.commands import run_command
from systems import registry
from systems.profiles import load_profile

# Each joint model holds all the others of its subtask, so it needs the most memory.
_JOINT_MODELS = {"tuecicl-joint": Track.MONOLINGUAL, "tuecicl-joint-tagger": Track.BOUNDARY}


def _jelarson(folder: Path) -> str:
    """The official dev texts, repeated to the sizes of the official files."""
    dev = load_splits("public", Track.BOUNDARY).train
    for split in SPLIT_NAMES:
        repeated = islice(cycle(dev), ROWS[Track.BOUNDARY][split] + 1)  # One too many to pass.
        rows = (asdict(replace(document, id=index)) for index, document in enumerate(repeated))
        write_rows(folder / OfficialFile(Track.BOUNDARY, split).name, rows)
    began = time.perf_counter()
    reproduce("jelarson", load_profile("paper"), str(folder), folder / "results")
    seconds = time.perf_counter() - began
    system = registry.create("jelarson", load_profile("paper"))
    system.fit(dev)
    system.save(folder / "model")
    detector, texts = mgtkit.load(folder / "model"), texts_of(dev) * 100
    began = time.perf_counter()
    detector.boundary(texts)
    rate = len(texts) / (time.perf_counter() - began)
    count = sum(ROWS[Track.BOUNDARY].values())
    return f"jelarson: all tables in {seconds:.0f} s on {count:,} texts; {rate:,.0f} texts/s"


def _train(name: str, folder: Path) -> None:
    """The paper's widths and length limits, with a few steps of training."""
    brief: dict[str, Any] = {"schedule": {"epochs": 1}}
    lstm = brief | {"mixed_schedule": None}
    words = lstm | {"reading": {"vectors": "trained", "size": 500}}
    changes = brief | {"characters": lstm, "words": words}
    if name == "tuecicl-joint":
        changes["features"] = brief
    system = registry.create(name, load_profile("paper"), changes)
    system.fit(load_splits("builtin", _JOINT_MODELS[name], Sizes(8, 0, 0)).train)
    system.save(folder)


def _memory(name: str, folder: Path) -> str:
    import spacy  # noqa: F401
    import textdescriptives  # noqa: F401
    from transformers import GPT2LMHeadModel, GPT2Tokenizer  # noqa: F401

    registry.system_class(name)
    texts = texts_of(load_splits("builtin", Track.MONOLINGUAL).train)
    longest = " ".join(islice(cycle(" ".join(texts).split()), 100_000))
    imports = psutil.Process().memory_info().rss
    registry.load(folder)[0].predict([*texts[:32], longest])  # type: ignore[attr-defined]
    return (
        f"{name}: {(peak_memory() - imports) / 1e9:.2f} GB beyond {imports / 1e9:.2f} GB of imports"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print(in_new_process(_jelarson, Path(scratch)), flush=True)
        for name in _JOINT_MODELS:
            in_new_process(_train, name, Path(scratch, name))
            print(in_new_process(_memory, name, Path(scratch, name)), flush=True)


if __name__ == "__main__":
    run_command(main)
