"""Say of each text whether a machine wrote it, and which passages."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from itertools import repeat
from pathlib import Path
from typing import Any

from mgtkit.commands import prediction
from mgtkit.commands.arguments import rate


def add_arguments(parser: ArgumentParser) -> None:
    prediction.add_arguments(parser)
    parser.add_argument(
        "--fpr",
        type=rate,
        metavar="RATE",
        help="the share of human texts that may be flagged (0.01)",
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="a page with the passages highlighted"
    )
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        help="of standard output: text in a terminal, and JSON Lines elsewhere",
    )


def run(arguments: Namespace) -> None:
    from common.progress import announce
    from mgtkit.presentation import report, terminal, wording

    inputs = prediction.checked_inputs(arguments, arguments.report)
    as_text = not arguments.output and (
        arguments.format == "text" or (arguments.format is None and sys.stdout.isatty())
    )
    documents: Any = repeat(None)
    if arguments.report or as_text:  # Both show the texts, which are therefore read twice.
        inputs.keep_pipes_in_memory()
        documents = report.within_limits(inputs) if arguments.report else inputs
    job, detector = prediction.new_job(arguments, inputs, "detect_documents", fpr=arguments.fpr)
    fpr, shown = detector.rate_in_force(arguments.fpr), []
    verdicts: Counter[str] = Counter()
    with prediction.results(job, arguments) as rows:
        for row, document in zip(rows, documents, strict=False):
            verdicts[row["verdict"]] += 1
            if arguments.report:
                shown.append((row, document.text))
            if as_text:
                terminal.show(row, document.text)
            elif not arguments.output:
                terminal.show_json(row)
    closing = [wording.tally(verdicts, fpr), *wording.meaning(detector, fpr)]
    (print if as_text else announce)(terminal.wrapped(closing))
    if arguments.report:
        report.write(arguments.report, shown, closing, detector.signature)
        announce(f"Report: {arguments.report}")
