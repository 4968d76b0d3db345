"""Errors that a user can act on. The command lines print them without a traceback."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class MgtkitError(Exception):
    """Bad input, or something missing. The message names the cause."""


class MissingDataError(MgtkitError):
    """A data source has no such track."""


class DownloadError(MgtkitError):
    """A file is not on this machine and could not be fetched intact."""


def name_some(items: Iterable[object], most: int = 10) -> str:
    """List the first few items for a message, and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def import_extra(module: str, extra: str, then: str = "") -> ModuleType:
    """`then` is a further command that installing it takes."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        commands = f"pip install '.[{extra}]'" + (then and f" and then {then}")
        raise MgtkitError(
            f"{module} is not installed: in the mgtkit checkout, run {commands}"
        ) from error
