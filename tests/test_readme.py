"""The README's commands, run as written on small files."""

import json
import re
import shlex
import shutil
import subprocess
import sys

from benchmarks.docs import CHECKOUT
from tests.support import cli, labelled, read_jsonl, write_jsonl

README = (CHECKOUT / "README.md").read_text("utf-8")
COMMANDS = [
    shlex.split(command, comments=True)
    for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
    for command in re.split(r"\n| && ", block)
    if command
]


def test_its_mgtkit_commands_work(hub_model, tiny_profile, tmp_path, monkeypatch, capsys):
    hub_model("HuggingFaceTB/SmolLM2-135M")
    monkeypatch.chdir(tmp_path)
    for folder in ("docs", "essays"):
        (tmp_path / folder).mkdir()
        shutil.copy(CHECKOUT / "docs" / "example.txt", folder)
    write_jsonl(tmp_path / "train.jsonl", labelled(60))
    write_jsonl(tmp_path / "test.jsonl", labelled(20, seed=1))
    for _, *arguments in (command for command in COMMANDS if command[0] == "mgtkit"):
        cli(*(tiny_profile if argument == "cpu" else argument for argument in arguments))
    example, *_, scores = capsys.readouterr().out.splitlines()
    assert json.loads(example)["verdict"] == "machine"
    assert "<mark>Libraries have" in (tmp_path / "report.html").read_text("utf-8")
    assert len(read_jsonl(tmp_path / "predictions.jsonl")) == 20
    assert float(scores.rpartition("=")[2]) > 0.6


def test_its_nox_sessions_exist():
    named = {command[2] for command in COMMANDS if command[:2] == ["nox", "-s"]}
    listed = [sys.executable, "-m", "nox", "--list", "--json", "-s", *named]
    output = subprocess.run(listed, cwd=CHECKOUT, capture_output=True, check=True).stdout
    assert {session["session"] for session in json.loads(output)} == named >= {"tests"}


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    for page in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")):
        for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8")):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            assert target.is_file(), f"{page.name}: {link}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    link
                )
