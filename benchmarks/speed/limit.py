"""The hardware's limit: tokens a second if only the models' matrix products took time."""

import time
from collections.abc import Iterable
from pathlib import Path
from platform import processor

import torch

from common.lm.backends.kernels import Linear
from common.lm.loading import Runtime, load_skeleton
from common.training.saved import open_folder
from systems.registry import SHIPPED_FOLDER

_ROWS, _WIDTH, _SECONDS = 4096, 2048, 3


def matrix_rate(runtime: Runtime) -> float:
    """The best rate, in operations a second, of a large product on all cores."""
    weight = torch.randn(_WIDTH, _WIDTH).to(runtime.device, runtime.dtype)
    rows = torch.randn(_ROWS, _WIDTH).to(weight)
    product = Linear(weight, None) if runtime.device.type == "cpu" else lambda x: x @ weight
    seconds: list[float] = []
    while sum(seconds) < _SECONDS:
        began = time.perf_counter()
        product(rows)[0, 0].item()  # Reading a value waits for an accelerator.
        seconds.append(time.perf_counter() - began)
    return 2 * _ROWS * _WIDTH**2 / min(seconds)


def operations_per_token(models: Iterable[str]) -> int:
    """Two per weight of every matrix. The token embeddings are counted as the head."""
    weights = (weight for model in models for weight in load_skeleton(model).parameters())
    return 2 * sum(weight.numel() for weight in weights if weight.ndim == 2)


def operations_of_shipped(name: str) -> int:
    """Without statistics, a reading stops at its last layer and has no head."""
    reading = open_folder(SHIPPED_FOLDER / name).config["reading"]
    if reading["statistics"]:
        return operations_per_token([reading["model"]])
    weights = load_skeleton(reading["model"]).layers[: max(reading["layers"])].parameters()
    return 2 * sum(weight.numel() for weight in weights if weight.ndim == 2)


def describe(runtime: Runtime) -> str:
    if runtime.device.type == "cuda":
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    name, instructions = names[0] if names else processor(), torch.backends.cpu.get_cpu_capability()
    return f"{torch.get_num_threads()} cores of {name} ({instructions})"
