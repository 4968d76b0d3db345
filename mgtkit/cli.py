"""Detect machine-generated text, and train, calibrate and score detectors."""

import argparse

from mgtkit.commands import boundary, cache, calibrate, detect, run_command, score, train

COMMANDS = {
    "detect": detect,
    "boundary": boundary,
    "calibrate": calibrate,
    "train": train,
    "score": score,
    "cache": cache,
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="mgtkit", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    arguments = parser.parse_args(argv)
    run_command(lambda: COMMANDS[arguments.command].run(arguments))
