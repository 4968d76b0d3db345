"""Set a model's thresholds on texts that you know people wrote, and save it as a new folder."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from mgtkit.commands.arguments import add_columns, add_model, inputs_of, rate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="HUMAN_FILE", help="documents, tables or folders"
    )
    add_model(parser)
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--fpr",
        type=rate,
        default=0.01,
        metavar="RATE",
        help="the lowest rate you will ask for (0.01)",
    )
    add_columns(parser, "text", "label")


def run(arguments: Namespace) -> None:
    from common.progress import announce
    from mgtkit.training import calibrate

    def human_texts() -> Iterator[str]:
        machine = 0
        for document in inputs_of(arguments, arguments.files, labelled=None):
            machine += bool(document.label)
            if not document.label:
                yield document.text
        if machine:
            announce(f"Leaving out {machine:,} texts that are labelled as a machine's")

    calibration = calibrate(human_texts(), arguments.output, arguments.model, fpr=arguments.fpr)
    texts = sum(len(each.scores) for each in calibration.bins)
    announce(
        f"Calibrated on {texts:,} texts ({', '.join(calibration.languages)}); "
        f"use it with --model {arguments.output}"
    )
