"""Arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from systems.registry import SHIPPED

if TYPE_CHECKING:
    from common.io.cells import Columns
    from common.io.reader import Inputs

FORMATS = ("text", "docx", "pdf", "csv", "tsv", "xlsx", "json", "jsonl", "parquet")


def rate(value: str) -> float:
    """0.01, or 1%."""
    try:
        return float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
    except ValueError:
        raise ArgumentTypeError(f"expected a rate such as 0.01 or 1%, not {value!r}") from None


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="NAME|DIR",
        help=f"{', '.join(SHIPPED)} or a folder from `train` or `calibrate` ({SHIPPED[0]})",
    )


def add_ray(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="run on the Ray cluster at ADDRESS, or on a private one on this machine",
    )


def add_columns(parser: ArgumentParser, *roles: str) -> None:
    for role in roles:
        parser.add_argument(f"--{role}-column", metavar="NAME", help=f"if it is not called {role}")
    if "text" in roles:
        parser.add_argument(
            "--input-format",
            choices=FORMATS,
            type=str.lower,
            metavar="F",
            help="where a file's name does not tell: %(choices)s",
        )


def columns_of(arguments: Namespace) -> Columns:
    from common.io.cells import Columns

    return Columns(*(getattr(arguments, f"{role}_column", None) for role in Columns._fields))


def inputs_of(arguments: Namespace, paths: list[Path], **options: Any) -> Inputs:
    from common.io.reader import Inputs

    return Inputs(paths, columns=columns_of(arguments), kind=arguments.input_format, **options)
