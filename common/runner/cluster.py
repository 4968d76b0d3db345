"""Ray Data as a back end: steps are read on this machine and worked on by a pool of actors."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from common.errors import MgtkitError, import_extra

LOCAL = "local"

is_connected = ContextVar("is_connected", default=False)
_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On every system, this keeps Ray on loopback.
}


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """To the cluster at `address`, to a private one for "local", or to none."""
    if address is None:
        yield
        return
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _PRIVATE if address == LOCAL else {}))
        ray = import_extra("ray", "ray")
        # Whatever Ray spills to disk goes with this folder.
        scratch = stack.enter_context(TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True))
        options = {"include_dashboard": False, "_temp_dir": scratch} if address == LOCAL else {}
        try:
            with chdir(scratch):  # Workers import from the working folder, which may hide ours.
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise MgtkitError(f"could not reach Ray at {address}: {error}") from error
        stack.callback(ray.shutdown)
        stack.callback(is_connected.reset, is_connected.set(True))
        yield


class _Worker:
    def __init__(self, build: Callable[[], Callable[[Any], Any]]) -> None:
        self._build = build
        self._work: Callable[[Any], Any] | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            item = pickle.loads(row["item"])
            if not isinstance(item, MgtkitError):
                self._work = self._work or self._build()
                item = self._work(item)
        except MgtkitError as error:  # Sent back as a value, or Ray would bury its message.
            item = MgtkitError(str(error))
        return {"item": pickle.dumps(item)}


def _stream(items: Callable[[], Iterable[Any]]) -> Any:
    import pyarrow
    from ray.data import Datasource, ReadTask
    from ray.data.block import BlockMetadata

    folder = Path.cwd()

    def blocks() -> Iterator[Any]:
        with chdir(folder):
            for item in items():
                yield pyarrow.table({"item": [pickle.dumps(item)]})

    class Stream(Datasource):  # type: ignore[misc]
        def estimate_inmemory_data_size(self) -> None:
            return None

        def get_read_tasks(self, *_: Any, **__: Any) -> list[Any]:
            return [ReadTask(blocks, BlockMetadata(None, None, None, None))]

    return Stream()


def map_on_cluster[T, R](
    build: Callable[[], Callable[[T], R]], items: Callable[[], Iterable[T]]
) -> Iterator[R]:
    """In order. Each worker calls `build` once; one that dies is replaced, and its item redone."""
    import ray

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    context.target_max_block_size = 1  # Each item is a block, and so a task, of its own.
    resources = ray.cluster_resources()
    kind = "GPU" if resources.get("GPU") else "CPU"
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    results = ray.data.read_datasource(
        _stream(items), override_num_blocks=1, num_cpus=0, label_selector=here
    ).map(
        _Worker,
        fn_constructor_args=(build,),
        compute=ray.data.ActorPoolStrategy(
            size=int(resources[kind]), max_tasks_in_flight_per_actor=2
        ),
        **{f"num_{kind.lower()}s": 1},
    )
    for row in results.iter_rows():
        if isinstance(result := pickle.loads(row["item"]), MgtkitError):
            raise result
        yield result
