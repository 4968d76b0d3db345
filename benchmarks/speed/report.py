"""A speed report as Markdown, which reads well in a terminal too."""

import json
from pathlib import Path
from typing import Any

from tabulate import tabulate

RECORDED_FILES = {
    "scorer": "speed.json",
    "detectors": "speed-detectors.json",
    "commands": "speed-commands.json",
}


def markdown(report: dict[str, Any]) -> str:
    return _races(report) if "races" in report else _commands(report)


def _table(header: list[str], rows: list[list[str]]) -> str:
    return tabulate(rows, header, "github", disable_numparse=True)


def _seconds(value: float | None) -> str:
    return (
        ""
        if value is None
        else f"{value:.0f}"
        if value >= 100
        else f"{value:.2g}"
        if value < 1
        else f"{value:.1f}"
    )


def _commands(report: dict[str, Any]) -> str:
    systems = []
    for name, row in report["systems"].items():
        *times, long = map(_seconds, (row["train"], row["cold"], *row["api"]))
        growth, memory = row["api"][2] / row["api"][1], f"{row['peak_gb']:.2f} GB"
        systems.append([name, *times, f"{growth:.1f}", f"{long} ({row['long_words']:,})", memory])
    header = ["System", "train", "Cold command", "1 text", "30", "300", "300 over 30"]
    commands = [
        [f"`mgtkit {line}`", _seconds(seconds), f"{peak_gb:.2f} GB"]
        for line, (seconds, peak_gb) in report["commands"].items()
    ]
    return "\n\n".join(
        [
            _table([*header, "One long text (words)", "Peak memory"], systems),
            _table(["Command", "Seconds", "Peak memory"], commands),
            "Seconds of one run each, on {hardware}, in {dtype}.".format(**report),
        ]
    )


def _races(report: dict[str, Any]) -> str:
    rows = []
    for race in report["races"]:
        ratio = "**{:.2f}** ({:.2f} to {:.2f})".format(race["ratio"], *race["ratio_range"])
        peer = f"{race['peer_name']} ({race['peer_settings']})"
        for lead, side in (
            ([race["job"], "mgtkit", ratio], race["ours"]),
            (["", peer, ""], race["peer"]),
        ):
            rate = side["tokens_per_second"]
            share = rate / side.get("limit", report["limit_tokens_per_second"])
            memory, start_up = f"{side['peak_gb']:.2f} GB", f"{side['start_up_seconds']:.1f} s"
            rows.append([*lead, f"{rate:,.0f}", f"{share:.0%}", memory, start_up])
    header = ["Job", "Code", "Ratio", "Tokens/s", "Of the limit", "Peak memory", "Start-up"]
    lines = [
        "{hardware}, {dtype}, torch {torch}; {models}. "
        "Median of {rounds} alternating runs. Limit: {limit_tokens_per_second:,.0f} tokens/s, "
        "from a measured {gflops:,.0f} GFLOP/s.".format(**report),
        *(
            "{peer_name}: {texts} texts, {tokens:,} tokens; its values and ours differ by at most "
            "{largest_difference:.4f}.".format(**race)
            if race["largest_difference"] is not None
            else "{job}: {texts} texts, {tokens:,} tokens; its own limit is {ours[limit]:,.0f} "
            "tokens/s.".format(**race)
            for race in report["races"]
        ),
        *(f"{name} did not run: {reason}" for name, reason in report["failures"].items()),
    ]
    if checks := report.get("checks"):
        lines += (
            line.format(**checks, few=report["texts"])
            for line in (
                "Against float32, on {compared} texts: no Binoculars score differs by more than "
                "{largest_difference:.4f}; AUC is {auc:.4f} against {auc_float32:.4f}.",
                "Peak memory: {peak_gb_few:.2f} GB for {few} texts, "
                "{peak_gb_many:.2f} GB for {texts}.",
                "With another process busy on one core, {busy_share:.0%} of the rate remains.",
            )
        )
    return _table(header, rows) + "\n\n" + "\n".join(f"- {line}" for line in lines)


def recorded_markdown(recorded: Path, part: str = "scorer") -> str:
    return markdown(json.loads((recorded / RECORDED_FILES[part]).read_bytes()))
