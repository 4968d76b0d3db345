"""Each contestant in a process of its own, so that memory and start-up are its alone."""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

# Texts to one checkable number each, such as the Binoculars score.
Job = Callable[[Sequence[str]], Sequence[float | None]]


@dataclass(frozen=True)
class Setup:
    observer: str
    performer: str
    device: str
    dtype: str | None = None
    batch_size: int = 1
    peer: Path | None = None
    max_tokens: int = 512


class Timing(NamedTuple):
    seconds: float
    values: Sequence[float | None]
    peak_gb: float


_jobs: list[Job] = []


def peak_memory() -> int:
    """Of this process, in bytes."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # There, ru_maxrss starts at the peak of the process that started this one.
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _start(build: Callable[[Setup], Job], setup: Setup, scratch: str) -> None:
    os.chdir(scratch)  # Peers write logs and caches where they run.
    sys.stdout = sys.stderr
    _jobs.append(build(setup))


def _time(texts: Sequence[str]) -> Timing:
    import torch

    started = time.perf_counter()
    values = _jobs[0](texts)
    seconds = time.perf_counter() - started
    on_gpu = torch.cuda.is_available() and torch.cuda.max_memory_allocated()
    return Timing(seconds, values, (on_gpu or peak_memory()) / 1e9)


class Worker(NamedTuple):
    pool: ProcessPoolExecutor
    start_up_seconds: float

    def time(self, texts: Sequence[str]) -> Timing:
        return self.pool.submit(_time, texts).result()


@contextmanager
def started(build: Callable[[Setup], Job], setup: Setup) -> Iterator[Worker]:
    """A worker with its imports done and its models loaded."""
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, context) as pool:
        began = time.perf_counter()
        pool.submit(_start, build, setup, scratch).result()
        yield Worker(pool, time.perf_counter() - began)


def _spin() -> None:
    while True:
        pass


@contextmanager
def one_core_busy() -> Iterator[None]:
    process = multiprocessing.get_context("spawn").Process(target=_spin, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
