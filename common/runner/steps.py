"""Cutting a stream into steps of bounded size."""

from collections.abc import Callable, Iterable, Iterator


def in_steps[T](items: Iterable[T], size: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """A step ends with the item that takes its total size to `budget`."""
    step: list[T] = []
    total = 0
    for item in items:
        step.append(item)
        if (total := total + size(item)) >= budget:
            yield step
            step, total = [], 0
    if step:
        yield step
