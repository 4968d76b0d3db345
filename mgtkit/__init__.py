"""Detecting machine-generated text. Importing this package loads nothing heavy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from common.errors import MgtkitError
    from mgtkit.detector import Detector, Result, load
    from mgtkit.training import calibrate
    from mgtkit.zero_shot import ZeroShot

__all__ = ["Detector", "MgtkitError", "Result", "ZeroShot", "calibrate", "load"]

_MODULES = {
    "Detector": "mgtkit.detector",
    "Result": "mgtkit.detector",
    "load": "mgtkit.detector",
    "ZeroShot": "mgtkit.zero_shot",
    "calibrate": "mgtkit.training",
    "MgtkitError": "common.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'mgtkit' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
