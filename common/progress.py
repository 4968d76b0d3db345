"""Progress of long work, on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_is_nested = ContextVar("is_nested", default=False)


@contextmanager
def nested() -> Iterator[None]:
    """Within a job that has its own bar, only a slow step gets another."""
    before = _is_nested.get()
    _is_nested.set(True)
    try:
        yield
    finally:
        _is_nested.set(before)


def progress(description: str, total: int | None, unit: str, done: int = 0) -> tqdm[Any]:
    """A bar that stays silent for short jobs, and updates rarely when stderr is a log."""
    interactive = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        initial=done,
        delay=60 if _is_nested.get() else 2,
        mininterval=0.2 if interactive else 15,
        leave=not interactive,
    )


def announce(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
