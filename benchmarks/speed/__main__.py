"""Time the scorer or the shipped detectors beside peers, or every command and system."""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks import docs
from benchmarks.results import RECORDED
from benchmarks.speed.report import RECORDED_FILES, markdown
from common.errors import MgtkitError
from common.files import write_text
from mgtkit.commands import run_command


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("part", nargs="?", choices=RECORDED_FILES, default="scorer")
    parser.add_argument("--record", action="store_true", help="replace the figures in the docs")
    races = parser.add_argument_group("scorer and detectors")
    races.add_argument(
        "--peer",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a checkout of Binoculars, llmixtic or IMGTB; may be repeated (plain transformers)",
    )
    races.add_argument("--observer", help="a hub name or a folder (ZeroShot's default)")
    races.add_argument("--performer")
    races.add_argument("--texts", type=int, default=32, metavar="N")
    races.add_argument("--rounds", type=int, default=3, metavar="N")
    races.add_argument(
        "--checks", action="store_true", help="also precision, memory and a busy core"
    )
    commands = parser.add_argument_group("commands")
    commands.add_argument(
        "--only", nargs="+", default=(), metavar="NAME", help='systems, or "commands" (all)'
    )
    commands.add_argument("--long-words", type=int, default=100_000, metavar="N")
    return parser


def _measure(arguments: argparse.Namespace) -> dict[str, Any]:
    from benchmarks.speed import commands, limit, races
    from common.lm.loading import Runtime
    from mgtkit.zero_shot import OBSERVER, PERFORMER

    if arguments.part == "commands":
        runtime = Runtime.choose()
        setup = {"hardware": limit.describe(runtime), "dtype": runtime.dtype_name}
        return setup | commands.measure(arguments.only, arguments.long_words)
    return races.run(
        arguments.peer,
        [arguments.observer or OBSERVER, arguments.performer or PERFORMER],
        arguments.texts,
        arguments.rounds,
        detectors=arguments.part == "detectors",
        checks=arguments.checks,
    )


def _record(path: Path, report: dict[str, Any]) -> None:
    """What did not run this time keeps its last figures, if they are from the same setup."""
    earlier = json.loads(path.read_bytes()) if path.exists() else {}
    setup = ("hardware", "dtype", "torch", "models", "rounds")
    if all(earlier.get(key) == report.get(key) for key in setup):
        if "races" in report:
            races = {(r["job"], r["peer_name"]): r for r in earlier["races"] + report["races"]}
            report = report | {"races": list(races.values())}
        else:
            report = report | {key: earlier[key] | report[key] for key in ("systems", "commands")}
    write_text(path, json.dumps(report, indent=1) + "\n")
    docs.refresh()


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if min(arguments.texts, arguments.rounds) < 1:
        parser.error("--texts and --rounds must be at least 1")
    report = _measure(arguments)
    print(markdown(report))
    if report.get("failures"):
        raise MgtkitError("a peer did not run; install what it imports, and try again")
    if arguments.record:
        _record(RECORDED / RECORDED_FILES[arguments.part], report)


if __name__ == "__main__":
    run_command(main)
