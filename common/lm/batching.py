"""Grouping windows into batches, and running the batches on every core or on an accelerator."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from common.errors import MgtkitError

Batch = list[int]  # indices of sequences

PACKED_TOKENS = 2048


def padded_batches(lengths: Sequence[int], budget: int) -> list[Batch]:
    """Longest first, each batch holding at most `budget` tokens once padded, or one sequence."""
    batches: list[Batch] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if not batches or (len(batches[-1]) + 1) * lengths[batches[-1][0]] > budget:
            batches.append([])
        batches[-1].append(index)
    return batches


def packed_batches(lengths: Sequence[int], workers: int) -> list[Batch]:
    """Batches of nearly equal size, as many for each worker, so that they finish together."""
    count = min(len(lengths), workers * math.ceil(sum(lengths) / workers / PACKED_TOKENS))
    by_size: list[tuple[int, Batch]] = [(0, []) for _ in range(count)]
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        tokens, batch = by_size[0]
        heapq.heapreplace(by_size, (tokens + lengths[index], [*batch, index]))
    return [batch for _, batch in by_size]


def run_on_cores[T](
    work: Callable[[Batch], T], lengths: Sequence[int]
) -> Iterator[tuple[Batch, T]]:
    """One batch per core. Threads that shared each product would all wait for a busy core."""
    cores = torch.get_num_threads()
    batches = packed_batches(lengths, cores)
    workers = max(1, min(cores, len(batches)))

    def limit_threads() -> None:
        torch.get_num_threads()  # The first call in a thread would reset what we set next.
        torch.set_num_threads(cores // workers)

    pool = ThreadPoolExecutor(workers, initializer=limit_threads)
    try:
        yield from zip(batches, pool.map(work, batches), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


class ShrinkingBudget:
    """Runs padded batches in turn, and halves their size for good whenever memory runs out."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def run[T](
        self, work: Callable[[Batch], T], lengths: Sequence[int]
    ) -> Iterator[tuple[Batch, T]]:
        pending = deque(padded_batches(lengths, self.tokens))
        while pending:
            batch = pending[0]
            try:
                result = work(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise MgtkitError(
                        "out of memory on a single text; use fewer tokens or a quantised model"
                    ) from error
                self.tokens = len(batch) * lengths[batch[0]] // 2
                left = [index for waiting in pending for index in waiting]
                smaller = padded_batches([lengths[index] for index in left], self.tokens)
                pending = deque([left[position] for position in part] for part in smaller)
            else:
                yield pending.popleft(), result
