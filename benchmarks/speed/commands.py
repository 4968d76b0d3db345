"""Timing what users call: each command from a cold start, and each system through the API."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import mgtkit
from benchmarks.speed.worker import in_new_process, peak_memory
from common.data.document import Track
from common.data.sources import load_splits
from common.errors import MgtkitError
from common.io.jsonl import write_rows
from common.io.writers import write_results
from common.progress import announce
from systems import registry
from systems.base import BoundaryFinder
from systems.profiles import load_profile
from systems.screening import prepare

# One name for each implementation; the registry's others differ only in their checkpoints.
SYSTEMS = (
    *("unified", "unified-fast", "binoculars", "genaios", "kinit", "encoder"),
    *("tuecicl-char", "tuecicl-word", "tuecicl-features", "tuecicl-joint"),
    *("lr-tfidf", "lr-read", "layout", "jelarson", "tagger"),
    *("tuecicl-char-tagger", "tuecicl-word-tagger", "tuecicl-joint-tagger"),
)
COUNTS = (1, 30, 300)
CORPUS_SIZES = (10_000, 100_000)
WORDS = 60  # of each text, so that ten times the texts is ten times the work
_MEASURED_COMMAND = """
from mgtkit.cli import main
try:
    main()
finally:
    from benchmarks.speed.worker import peak_memory
    print(peak_memory())
"""


class Cost(NamedTuple):
    seconds: float
    peak_gb: float


class Bench:
    def __init__(self, folder: Path) -> None:
        self._folder, self._sizes = folder, load_profile("quick").sizes
        stories = load_splits("public", Track.MONOLINGUAL).test
        words = iter([word for story in stories for word in story.text.split()])
        pieces = iter(lambda: " ".join(islice(words, WORDS)), "")
        self._texts = list(islice((text for text in pieces if prepare(text).windows), 2000))

    def run(self, *arguments: object) -> Cost:
        """With an empty cache."""
        command = [sys.executable, "-c", _MEASURED_COMMAND, *map(str, arguments)]
        with tempfile.TemporaryDirectory() as cache:
            began, environment = time.perf_counter(), os.environ | {"MGTKIT_CACHE": cache}
            done = subprocess.run(
                command,
                cwd=self._folder,
                env=environment,
                capture_output=True,
                text=True,
                check=False,
            )
            seconds = time.perf_counter() - began
        if done.returncode:
            raise MgtkitError(f"mgtkit {' '.join(command[3:])} failed:\n{done.stderr}")
        return Cost(seconds, int(done.stdout.split()[-1]) / 1e9)

    def _model(self, name: str) -> float | None:
        """The time that training took, unless the model ships or is already there."""
        if name in registry.SHIPPED or (self._folder / name).exists():
            return None
        finds_boundaries = issubclass(registry.system_class(name), BoundaryFinder)
        track = Track.BOUNDARY if finds_boundaries else Track.MONOLINGUAL
        train = load_splits("public", track, self._sizes[track]).train
        write_rows(self._folder / "train.jsonl", map(asdict, train))
        return self.run("train", name, "--train", "train.jsonl", "--output", name).seconds

    def system(self, name: str, long_words: int) -> dict[str, Any]:
        announce(f"Timing {name}")
        training = self._model(name)
        verb = "boundary" if issubclass(registry.system_class(name), BoundaryFinder) else "detect"
        model = name if name in registry.SHIPPED else self._folder / name
        long = " ".join(islice(cycle(self._texts), long_words // WORDS + 1))
        jobs = [*(self._texts[:count] for count in COUNTS), [long]]
        seconds, peak = in_new_process(_through_api, model, verb, jobs)
        cold = self.run(verb, "--text", self._texts[0], "--model", model)
        times = {"train": training, "cold": cold.seconds, "api": seconds}
        return times | {"long_words": long_words, "peak_gb": peak / 1e9}

    def _corpus(self, name: str, size: int) -> str:
        def rows() -> Iterator[dict[str, Any]]:
            texts = enumerate(islice(cycle(self._texts), size))
            return ({"id": index, "text": text, "label": index % 2} for index, text in texts)

        write_results(self._folder / name, rows)
        return name

    def commands(self) -> Iterator[tuple[str, Cost]]:
        """The corpus runs use the cheapest model, so that they time all but the model."""
        self._model("layout")
        essay = " ".join(" ".join(self._texts).split()[:500])
        (self._folder / "essay.txt").write_text(essay, "utf-8")
        lines = ["--help", "cache", "detect essay.txt", "detect essay.txt --report essay.html"]
        lines += ["detect essay.txt --model unified-fast", "boundary essay.txt"]
        lines.append(f"calibrate {self._corpus('2000.jsonl', 2000)} --model layout --output mine")
        for size in CORPUS_SIZES:
            for kind in ("jsonl", "csv", "parquet"):
                corpus = self._corpus(f"{size}.{kind}", size)
                lines.append(f"detect {corpus} --model layout --output out-{corpus}")
            lines.append(f"score --gold {size}.jsonl --pred out-{size}.jsonl")
        for line in lines:
            announce(f"Timing mgtkit {line}")
            yield line, self.run(*line.split())


def _through_api(
    model: str | Path, verb: str, jobs: Sequence[Sequence[str]]
) -> tuple[list[float], int]:
    method, seconds = getattr(mgtkit.load(model), verb), []
    method(jobs[1][-1])  # Models load on first use.
    for texts in jobs:
        began = time.perf_counter()
        method(texts)
        seconds.append(time.perf_counter() - began)
    return seconds, peak_memory()


def measure(only: Sequence[str], long_words: int) -> dict[str, dict[str, Any]]:
    """`only` has systems' names, and "commands" for the rest."""
    with tempfile.TemporaryDirectory() as scratch:
        bench, wanted = Bench(Path(scratch)), only or (*SYSTEMS, "commands")
        return {
            "systems": {n: bench.system(n, long_words) for n in wanted if n != "commands"},
            "commands": dict(bench.commands()) if "commands" in wanted else {},
        }
