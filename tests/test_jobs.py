"""Corpus runs: output formats, resuming, the cache, and Ray."""

import csv
import errno
import json
import os
import subprocess
import sys
import time

import psutil
import pyarrow.parquet
import pytest

import mgtkit
from common import cache_size
from common.lm.loading import Runtime
from common.lm.request import Request
from common.lm.scorer import Scorer
from common.runner import cluster
from common.runner.journal import Journal, journal_path, sole_writer
from systems.base import System
from tests.support import TEXTS, cli, labelled, prose, read_jsonl, write_jsonl


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linear")
    train = write_jsonl(folder / "train.jsonl", labelled(20))
    cli("train", "lr-tfidf", "--train", train, "--output", folder / "model")
    return folder / "model"


@pytest.fixture(autouse=True)
def _ray_at_normal_priority(monkeypatch):
    monkeypatch.setenv("RAY_worker_niceness", "0")  # Else a busy machine starves its workers.


def start(*arguments):
    return subprocess.Popen([sys.executable, "-m", "mgtkit", *map(str, arguments)])


def wait_for_a_step(process, output):
    journal = journal_path(output)
    while not journal.exists() or journal.read_bytes().count(b"\n") < 2:
        assert process.poll() is None
        time.sleep(0.01)


def test_each_format_holds_the_same_rows_and_formulas_stay_text(screener, tmp_path, capsys):
    ids = ["007", "=HYPERLINK(1)", "@x"]
    texts = [prose(1, 0), prose(0, 9000), ""]
    rows = [{"id": i, "text": t, "label": int(i == "007")} for i, t in zip(ids, texts, strict=True)]
    gold = write_jsonl(tmp_path / "in.jsonl", rows)
    for name in ("out.jsonl", "out.csv", "out.parquet"):
        cli("detect", gold, "--model", screener, "--output", tmp_path / name)
        cli("score", "--gold", gold, "--pred", tmp_path / name)
        assert capsys.readouterr().out.endswith("accuracy=1.00000\n")
    expected = read_jsonl(tmp_path / "out.jsonl")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist() == expected
    cells = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in cells] == ["007", "'=HYPERLINK(1)", "'@x"]
    assert json.loads(cells[0]["spans"]) == expected[0]["spans"] != []
    assert float(cells[1]["score"]) == expected[1]["score"] < 0
    assert len(list(tmp_path.iterdir())) == 4


def test_a_killed_job_resumes_with_no_row_lost_or_doubled(model, tmp_path, capsys):
    documents = labelled(15_000)
    corpus, output = write_jsonl(tmp_path / "in.jsonl", documents), tmp_path / "out.jsonl"
    process = start(*(command := ("detect", corpus, "--model", model, "--output", output)))
    wait_for_a_step(process, output)
    process.kill()
    process.wait()
    assert not output.exists()
    assert b"river" not in journal_path(output).read_bytes()
    cli(*command)
    assert "Resuming after" in capsys.readouterr().err
    assert read_jsonl(output) == mgtkit.load(model).detect(d.text for d in documents)


@pytest.fixture
def cut_off(model, tmp_path, monkeypatch):
    """A job whose disk filled up in the middle of its third step."""
    monkeypatch.setattr(System, "characters_per_step", 1000)
    corpus, output = write_jsonl(tmp_path / "in.jsonl", labelled(40)), tmp_path / "out.jsonl"
    command, add = ("detect", corpus, "--model", model, "--output", output), Journal.add

    def add_until_full(journal, rows):
        add(journal, rows)
        if rows[0]["id"] == 10:
            os.truncate(journal.path, journal.path.stat().st_size - 30)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add_until_full)
        with pytest.raises(SystemExit, match="No space left"):
            cli(*command)
    return command


def test_a_job_resumes_after_a_full_disk(cut_off, tmp_path, capsys):
    cli(*cut_off)
    assert "Resuming after 10 texts" in capsys.readouterr().err
    assert [row["id"] for row in read_jsonl(cut_off[-1])] == list(range(40))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]


def test_a_changed_model_or_input_is_noticed(cut_off, screener):
    with pytest.raises(SystemExit, match="differs from this one in its model"):
        cli(*cut_off, "--model", screener)
    write_jsonl(cut_off[1], labelled(12, seed=1))
    with pytest.raises(SystemExit, match="differs from this one in its input"):
        cli(*cut_off)
    with sole_writer(cut_off[-1]), pytest.raises(SystemExit, match="another job is writing"):
        cli(*cut_off, "--overwrite")
    cli(*cut_off, "--overwrite")
    assert len(read_jsonl(cut_off[-1])) == 12


def test_the_cache_is_bounded_and_clearing_spares_what_is_not_ours(empty_cache, monkeypatch):
    (folder := empty_cache / "statistics").mkdir(parents=True)
    for age, name in enumerate(("a" * 16, "b" * 16, "notes.txt")):
        (folder / name).write_bytes(bytes(1000))
        os.utime(folder / name, (100 - age, 100 - age))
    monkeypatch.setenv("MGTKIT_CACHE_GB", "0.0000015")
    with cache_size.bounded_cache():
        assert len(list(folder.iterdir())) == 3
    assert sorted(path.name for path in folder.iterdir()) == ["a" * 16, "notes.txt"]
    cli("cache", "--clear")
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_ray_gives_the_same_rows_though_a_worker_is_killed(model, tmp_path):
    documents = labelled(20_000)
    corpus, output = write_jsonl(tmp_path / "in.jsonl", documents), tmp_path / "out.jsonl"
    process = start("detect", corpus, "--model", model, "--output", output, "--ray")
    wait_for_a_step(process, output)
    ours = psutil.Process(process.pid).children(recursive=True)
    listening = {c.laddr.ip for p in ours for c in p.net_connections() if c.status == "LISTEN"}
    next(p for p in ours if "_Worker" in " ".join(p.cmdline())).kill()
    assert not output.exists()
    assert process.wait(240) == 0
    assert read_jsonl(output) == mgtkit.load(model).detect(d.text for d in documents)
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}


def test_features_extracted_on_ray_equal_local_ones(tiny, empty_cache):
    request = Request(models=(tiny("llama"),), statistics=("observed",))
    scorer = Scorer(request, runtime := Runtime.choose("cpu", "float32"), cache=True)
    with cluster.connected(cluster.LOCAL):
        remote = list(scorer.score(TEXTS))
    assert "backends" not in vars(scorer)
    for far, near in zip(remote, Scorer(request, runtime).score(TEXTS), strict=True):
        assert far["observed"] == pytest.approx(near["observed"], abs=1e-4)
