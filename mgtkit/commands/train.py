"""Train a system on labelled texts, and save it as a folder."""

import tomllib
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from common.errors import MgtkitError
from mgtkit.commands.arguments import add_columns, inputs_of
from systems import registry


def _setting(assignment: str) -> dict[str, Any]:
    key, equals, value = assignment.partition("=")
    # A value that is not TOML, such as a model's name, is a string.
    for literal in (value, f"'{value}'") if equals else ():
        try:
            return tomllib.loads(f"{key} = {literal}")
        except tomllib.TOMLDecodeError:
            continue
    raise ArgumentTypeError(f"expected KEY=VALUE, not {assignment!r}")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "system",
        choices=registry.SYSTEMS,
        type=str.lower,
        metavar="SYSTEM",
        help="one of %(choices)s",
    )
    parser.add_argument("--train", type=Path, required=True, metavar="FILE")
    parser.add_argument("--dev", type=Path, metavar="FILE", help="texts to pick the checkpoint on")
    parser.add_argument(
        "--extra", type=Path, metavar="FILE", help="subtask A texts, for TueCICL's taggers"
    )
    parser.add_argument(
        "--profile",
        default="quick",
        help="the models' size: quick (default), cpu, paper or a TOML file",
    )
    parser.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting of the profile, such as schedule.epochs=5",
    )
    parser.add_argument("--output", type=Path, required=True, metavar="DIR")
    add_columns(parser, "text", "id", "label")


def run(arguments: Namespace) -> None:
    from common.cache_size import bounded_cache
    from common.data.boundaries import as_whole_texts
    from common.io.reader import readable
    from common.progress import announce
    from common.training.saved import require_unused
    from mgtkit import training
    from systems.profiles import load_profile

    require_unused(arguments.output)
    train, dev, extra = (
        readable(inputs_of(arguments, [path], labelled=True)) if path else []
        for path in (arguments.train, arguments.dev, arguments.extra)
    )
    profile = load_profile(arguments.profile)
    system = registry.create(arguments.system, profile, *arguments.set, cache=True)
    if arguments.extra:
        if not system.takes_extra_texts:
            raise MgtkitError(f"{system.name} takes no --extra texts")
        train += as_whole_texts(extra)
    if profile.smoke_test and system.config != registry.configure(
        system.name, load_profile("cpu"), *arguments.set
    ):
        announce(
            f"The {profile.name} profile trains a toy model; for a real one, use --profile cpu"
        )
    with bounded_cache():
        training.train(system, arguments.output, train, dev)
    announce(f"Trained {system.name} on {len(train):,} texts and saved it to {arguments.output}")
