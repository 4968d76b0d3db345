"""What the predicting commands share: their arguments, and the job that they run."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.errors import MgtkitError
from mgtkit.commands.arguments import add_columns, add_model, add_ray, columns_of, inputs_of
from systems import registry

if TYPE_CHECKING:
    from common.io.reader import Inputs
    from common.runner.job import Job, Work
    from mgtkit.detector import Detector


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="documents, tables or folders; - or nothing for standard input",
    )
    parser.add_argument("--text", action="append", default=[], help="a text; may be repeated")
    add_model(parser)
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help=".jsonl, .csv, .tsv or .parquet; the same command resumes a job that was cut off",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")
    add_columns(parser, "text", "id")
    add_ray(parser)


def checked_inputs(arguments: Namespace, *other_outputs: Path | None) -> Inputs:
    from common.io.source import STANDARD_INPUT
    from common.io.writers import check_writable
    from common.runner.job import check_output

    paths = arguments.files
    if arguments.ray and Path(arguments.ray).exists() and arguments.ray != "local":
        raise MgtkitError(f"--ray took {arguments.ray} for its address; put the files before it")
    if not paths and not arguments.text:
        if sys.stdin.isatty():
            raise MgtkitError("give a file, a folder, or --text")
        paths = [STANDARD_INPUT]
    outputs = [path for path in (arguments.output, *other_outputs) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise MgtkitError("the results and the report need different files")
    inputs = inputs_of(arguments, paths, texts=arguments.text, left_out=outputs)
    if arguments.ray and inputs.has_pipe:
        raise MgtkitError("--ray reads files and folders, not a pipe")
    if arguments.output:
        check_writable(arguments.output)
    for path in outputs:
        check_output(path, inputs, overwrite=arguments.overwrite)
    return inputs


def _work(detector: Detector, method: str, options: dict[str, Any]) -> Work:
    return partial(getattr(detector, method), **options)


def _remote_work(model: str | Path, expected: str, method: str, options: dict[str, Any]) -> Work:
    from mgtkit.detector import load

    detector = load(model)
    if detector.fingerprint != expected:
        raise MgtkitError(f"at {model}, a worker has another model than this machine")
    return _work(detector, method, options)


def new_job(
    arguments: Namespace, inputs: Inputs, method: str, **options: Any
) -> tuple[Job, Detector]:
    """`method` is the Detector's, and takes documents and `options`."""
    from common.files import fingerprint
    from common.runner.job import Job, count_documents
    from mgtkit.detector import load

    folder, total = registry.locate(arguments.model), count_documents(inputs)
    detector = load(arguments.model)
    settings = {
        "command": method,
        "model": detector.fingerprint,
        "options": fingerprint([options, columns_of(arguments), arguments.input_format]),
    }
    # Each machine has the shipped models in a place of its own.
    model = folder.name if folder.parent == registry.SHIPPED_FOLDER else folder
    remote = partial(_remote_work, model, detector.fingerprint, method, options)
    step_size = detector.system.characters_per_step
    return Job(
        inputs, total, step_size, _work(detector, method, options), remote, settings
    ), detector


@contextmanager
def results(job: Job, arguments: Namespace) -> Iterator[Iterator[Any]]:
    """The rows, in order. With --output, they come once that file is whole."""
    from common.runner.cluster import connected

    with connected(arguments.ray):
        if arguments.output:
            with job.written(arguments.output, overwrite=arguments.overwrite) as rows:
                yield rows
        else:
            yield (row for step in job.steps() for row in step)
