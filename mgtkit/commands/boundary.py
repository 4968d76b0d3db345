"""Find the first word of each text that a machine wrote."""

from argparse import Namespace

from mgtkit.commands import prediction
from mgtkit.commands.prediction import add_arguments

__all__ = ["add_arguments", "run"]


def run(arguments: Namespace) -> None:
    from mgtkit.presentation import terminal

    inputs = prediction.checked_inputs(arguments)
    job, _ = prediction.new_job(arguments, inputs, "boundary_documents")
    with prediction.results(job, arguments) as rows:
        for row in () if arguments.output else rows:
            terminal.show_json(row)
