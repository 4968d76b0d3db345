"""The one scorer: a single pass of each model gives every statistic that a request asks for."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import cached_property, partial
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from common.errors import MgtkitError
from common.lm.backends import Backend, load_backend
from common.lm.backends.packed import PackedBackend
from common.lm.batching import ShrinkingBudget, run_on_cores
from common.lm.cache import StatisticsCache
from common.lm.framing import FramedText, Framer, Window
from common.lm.loading import Runtime
from common.lm.reduction import reduce_logits
from common.lm.request import Request, TokenStatistics
from common.progress import progress
from common.runner import cluster
from common.runner.steps import in_steps

TEXTS_PER_STEP = 256  # read, sorted by length and written to the cache together
_CHARACTERS_PER_TASK = 200_000

Rows = list[NDArray[np.float32]]  # the hidden layers asked for, then all statistics side by side


class Scorer:
    """Models load on first use, so a job that the cache answers loads none."""

    def __init__(
        self, request: Request, runtime: Runtime | None = None, *, cache: bool = False
    ) -> None:
        self.request = request
        self.runtime = runtime or Runtime.choose()
        self._cache = (
            StatisticsCache(request.signature(), self.runtime.dtype_name) if cache else None
        )
        on_cpu = self.runtime.device.type == "cpu"
        self._budget = ShrinkingBudget(1024 if on_cpu else 16384)
        # Enough rows for an efficient product; then, on a CPU, few enough to reduce in its cache.
        self._head_rows, self._reduction_rows = (192, 12) if on_cpu else (1024, 1024)

    @cached_property
    def framer(self) -> Framer:
        return Framer(self.request)

    @cached_property
    def backends(self) -> list[Backend]:
        return [load_backend(model, self.request, self.runtime) for model in self.request.models]

    def unload(self) -> None:
        """The models load again when they are next needed."""
        vars(self).pop("backends", None)

    def score(self, texts: Iterable[str]) -> Iterator[TokenStatistics]:
        """One result per text, in order. Memory does not grow with the number of texts."""
        name = self.request.models[0].partition("@")[0].rpartition("/")[2]
        if self._cache and isinstance(texts, Sequence) and cluster.is_connected.get():
            self._fill_cache_on_cluster(self._cache, texts)
        remaining = iter(texts)
        with progress(name, len(texts) if isinstance(texts, Sized) else None, "text") as bar:
            while step := list(islice(remaining, TEXTS_PER_STEP)):
                known = self._cache.read(step) if self._cache else {}
                missing = [text for text in dict.fromkeys(step) if text not in known]
                bar.update(len(step) - len(missing))
                fresh = {}
                for index, statistics in self._compute(missing):
                    fresh[missing[index]] = statistics
                    bar.update()
                if self._cache and fresh:
                    self._cache.write(fresh)
                known |= fresh
                yield from (known[text] for text in step)

    def _fill_cache_on_cluster(self, cache: StatisticsCache, texts: Sequence[str]) -> None:
        missing = []
        for step in in_steps(dict.fromkeys(texts), len, _CHARACTERS_PER_TASK):
            known = cache.read(step)
            missing += [text for text in step if text not in known]
        if missing:
            tasks = partial(in_steps, missing, len, _CHARACTERS_PER_TASK)
            build = partial(_remote_work, self.request, self.runtime.dtype_name)
            with progress("scoring on Ray", len(missing), "text") as bar:
                for scored in cluster.map_on_cluster(build, tasks):
                    cache.write(scored)
                    bar.update(len(scored))

    def _compute(self, texts: Sequence[str]) -> Iterator[tuple[int, TokenStatistics]]:
        """Yield (index, result) as each text is finished."""
        if not texts:
            return
        framed = self.framer.frame(texts)
        yield from (
            (index, self._join(text, [])) for index, text in enumerate(framed) if not text.windows
        )
        owners = [(i, part) for i, text in enumerate(framed) for part in range(len(text.windows))]
        windows = [framed[index].windows[part] for index, part in owners]
        packed = all(isinstance(backend, PackedBackend) for backend in self.backends)
        run = run_on_cores if packed else self._budget.run
        parts: list[dict[int, Rows]] = [{} for _ in framed]
        for batch, results in run(
            lambda batch: self._score_batch([windows[position] for position in batch]),
            [len(window.token_ids) for window in windows],
        ):
            for position, rows in zip(batch, results, strict=True):
                index, part = owners[position]
                parts[index][part] = rows
                if len(parts[index]) == len(framed[index].windows):
                    ordered = [parts[index].pop(key) for key in sorted(parts[index])]
                    yield index, self._join(framed[index], ordered)

    def _join(self, text: FramedText, windows: Sequence[Rows]) -> TokenStatistics:
        names, layers = self.request.statistics, self.request.hidden_layers
        arrays = [np.concatenate(parts) for parts in zip(*windows, strict=True)]
        arrays = arrays or [np.empty((0, len(names)), np.float32)] * (len(layers) + 1)
        by_position = dict(zip(names, arrays[-1].T.copy(), strict=False))
        hidden = dict(zip(layers, arrays, strict=False))
        return TokenStatistics(text.token_ids, text.offsets, text.truncated, by_position, hidden)

    @torch.inference_mode()
    def _score_batch(self, windows: Sequence[Window]) -> list[Rows]:
        sequences = [torch.from_numpy(window.token_ids).long() for window in windows]
        scored = torch.cat(
            [torch.arange(len(w.token_ids)) >= len(w.token_ids) - len(w.targets) for w in windows]
        )
        first, *others = self.backends
        layers, for_head = self.request.hidden_layers, bool(self.request.statistics)
        states = first.body(sequences, layers, for_head=for_head)
        for other in others:
            states += other.body(sequences, (), for_head=True)
        states = [rows[scored.to(rows.device)] for rows in states]
        outputs = states[: len(layers)]
        if for_head:
            targets = torch.from_numpy(np.concatenate([window.targets for window in windows]))
            outputs.append(self._reduce(states[len(layers) :], targets.long()))
        if not all(output.isfinite().all() for output in outputs):
            raise MgtkitError(f"the model overflowed in {self.runtime.dtype_name}; use float32")
        ends = np.cumsum([len(window.targets) for window in windows[:-1]], dtype=int)
        pieces = [np.split(output.float().cpu().numpy(), ends) for output in outputs]
        return [list(rows) for rows in zip(*pieces, strict=True)]

    def _reduce(self, head_inputs: Sequence[Tensor], targets: Tensor) -> Tensor:
        """Only one block of logits exists at a time."""
        results = []
        for block_targets, *block in zip(
            *(rows.split(self._head_rows) for rows in (targets, *head_inputs)), strict=True
        ):
            pairs = zip(self.backends, block, strict=True)
            logits = [backend.head(rows, block_targets) for backend, rows in pairs]
            # Models that share a tokenizer may pad their vocabularies to different sizes.
            width, device = min(each.shape[1] for each in logits), logits[0].device
            tensors = [block_targets.to(device), *(each[:, :width].to(device) for each in logits)]
            for few_targets, *few in zip(
                *(t.split(self._reduction_rows) for t in tensors), strict=True
            ):
                results.append(reduce_logits(few, few_targets, self.request.statistics))
        return torch.cat(results)


def _remote_work(request: Request, dtype: str) -> Callable[[list[str]], dict[str, TokenStatistics]]:
    scorer = Scorer(request, Runtime.choose(dtype=dtype))
    return lambda texts: dict(zip(texts, scorer.score(texts), strict=True))
