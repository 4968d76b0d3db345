import hashlib
import random

import pytest

from benchmarks import reproduce
from benchmarks.papers import kinit
from benchmarks.papers.kinit import replay
from benchmarks.reported import reported_values
from common.data import pinned
from common.data.document import SPLIT_NAMES, Track
from common.data.sources import load_splits
from systems.kinit import languages
from systems.profiles import load_profile
from tests import official_files as served
from tests.support import write_jsonl, write_profile


def test_the_replay_of_dev(public_data):
    cells = replay.replayed_cells(replay.dev_check())
    values = {(c.row, c.column.removeprefix("dev ")): c.value for c in cells if c.table == "2"}
    for row, accuracy, area in (
        ("Falcon", 0.8043, 0.8775),
        ("Mistral", 0.8560, 0.9138),
        ("Binoculars", 0.5430, 0.6304),
    ):
        assert (values[row, "accuracy"], values[row, "AUC"]) == pytest.approx(
            (accuracy, area), abs=1e-4
        )
    reported = {"LLM2S3": 0.9035, "S3": 0.7248, "S5": 0.5880, "Binoculars": 0.6240}
    for name, accuracy in reported.items():
        assert values[f"{name} (calibrated)", "accuracy"] == pytest.approx(accuracy, abs=0.006)
    assert values["LLM2B1", "accuracy"] == pytest.approx(0.8668, abs=0.006)


def publish_scores(server, monkeypatch, splits, folder):
    """Every score tells the class on train and dev. On test, the first text's all lie."""
    files, rng = {}, random.Random(0)
    for split in SPLIT_NAMES:
        says = [d.label ^ (split == "test" and not i) for i, d in enumerate(getattr(splits, split))]
        for system, fields in replay.FIELDS.items():
            scores = [
                1.2 - 0.6 * v if system == "binoculars" else v or rng.random() / 4 for v in says
            ]
            rows = [dict.fromkeys(fields.values(), score) for score in scores]
            content = write_jsonl(folder / "scores.jsonl", rows).read_bytes()
            name, blob = f"{system}_{split}", b"blob %d\0%b" % (len(content), content)
            files[name] = pinned.PinnedFile(
                "owner/repo", "abc", name, hashlib.sha1(blob).hexdigest()
            )
            server.files[f"/owner/repo/abc/{name}"] = content
    monkeypatch.setattr(replay, "_file", files.__getitem__)


def test_every_row_and_the_full_replay_from_files_of_the_official_layout(
    server, tiny, tmp_path, empty_data, empty_cache, monkeypatch, capsys
):
    monkeypatch.setattr(pinned, "RAW_FILES_URL", server.url)
    served.redirect_clients(server, monkeypatch)
    served.expect_small_files(monkeypatch)
    served.serve_mirror(server)
    splits = load_splits("official", Track.MULTILINGUAL)
    publish_scores(server, monkeypatch, splits, tmp_path)
    monkeypatch.setattr(kinit, "Identifier", lambda _: languages.Identifier(languages.SMALL_COPY))
    profile = load_profile(str(write_profile(tmp_path / "small.toml", tiny, "paper")))
    run = reproduce.reproduce("kinit", profile, None, tmp_path / "out")

    cells = {(each.basis, *run.key(each)[1:]): each for each in run.measurements}
    reported = [key for key in reported_values() if key.paper == "kinit"]
    assert len({key.row for key in reported}) == 23
    assert all(cells["stand-in", *key[1:]].value is not None for key in reported)
    assert len(replay.REPLAYED_ROWS) == 8
    for row in replay.REPLAYED_ROWS:
        assert cells["replayed", "2", row, "dev accuracy"].value == 1
        assert cells["replayed", "2", row, "test accuracy"].value == 1 - 1 / len(splits.test)
    in_sample = {key[2:] for key, each in cells.items() if "in-sample" in each.note}
    assert {("rMistral", "dev AUC"), ("S3 (calibrated)", "dev accuracy")} <= in_sample
    assert not {("Mistral", "dev accuracy"), ("rMistral", "test accuracy")} & in_sample
    assert len(list(empty_cache.glob("runs/kinit-mistral-*"))) == 3  # plain, robust, and its -ES
    assert "Resuming from step" in capsys.readouterr().err
    assert not list(empty_cache.glob("checkpoints/*"))
    assert set(run.figures) == {"languages-replayed.png", "languages-stand-in.png"}
