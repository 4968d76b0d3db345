"""Score predictions against gold labels, with the official figures."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mgtkit.commands.arguments import add_columns, columns_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gold", "--gold_file_path", "-g", type=Path, required=True, metavar="FILE"
    )
    parser.add_argument(
        "--pred", "--pred_file_path", "-p", type=Path, required=True, metavar="FILE"
    )
    parser.add_argument(
        "--subtask",
        choices=("A", "B", "C"),
        type=str.upper,
        help="by default, told from the gold labels",
    )
    add_columns(parser, "id", "label")


def run(arguments: Namespace) -> None:
    from common.scoring import score_files

    print(score_files(arguments.gold, arguments.pred, arguments.subtask, columns_of(arguments)))
