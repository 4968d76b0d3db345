import json

import pytest

from benchmarks import preflight, reproduce
from benchmarks.experiment import Experiment
from benchmarks.reported import reported_values
from benchmarks.results import read_results
from common.data import pinned
from common.data.document import SPLIT_NAMES, Track
from common.data.official import ROWS, OfficialFile
from common.errors import DownloadError, MgtkitError
from common.lm import backends
from systems.genaios.system import LLMixtic
from systems.profiles import load_profile
from tests import official_files as served
from tests.support import write_jsonl, write_profile


@pytest.fixture(autouse=True)
def _loopback_only(server, empty_data, empty_cache, monkeypatch):
    monkeypatch.setattr(pinned, "RAW_FILES_URL", server.url)
    served.redirect_clients(server, monkeypatch)
    served.expect_small_files(monkeypatch)


def test_the_paper_profiles_whole_path_with_small_models(server, tiny, tmp_path, monkeypatch):
    served.serve_mirror(server)
    loaded, load = [], backends.load_model
    monkeypatch.setattr(backends, "load_model", lambda *a: loaded.append(load(*a)) or loaded[-1])
    profile = write_profile(tmp_path / "small.toml", tiny, "paper")
    command = ["genaios", "--profile", str(profile), "--output", str(tmp_path / "out")]
    # These toy files pass for official here, so the closing check must object to their accuracy.
    with pytest.raises(MgtkitError, match=r"LR\+TFIDF .* reproduced 100, reported 61.26"):
        reproduce.main(command)
    assert type(loaded[0].model.layers[0].mlp.up_proj).__name__ == "Linear8bitLt"
    (run,) = read_results(tmp_path / "out")
    measured = {run.key(each): each for each in run.measurements}
    rerunnable = [k for k, r in reported_values().items() if k.paper == "genaios" and r.tolerance]
    assert all(
        measured[key].value is not None or "no such" in measured[key].note for key in rerunnable
    )
    submitted = measured["genaios", "4", "Monolingual: Genaios", "test accuracy (%)"]
    assert (submitted.basis, submitted.n, submitted.provenance["seed"]) == ("stand-in", 12, [0])
    assert measured["genaios", "1", "domain: reddit", "train"].value == 0.048
    assert [(run.folder / name).read_bytes()[1:4] for name in run.figures] == [b"PNG"] * 2

    monkeypatch.setattr(LLMixtic, "fit", None)  # A second run resumes, so it trains nothing.
    again = reproduce.reproduce("genaios", load_profile(str(profile)), None, tmp_path / "again")
    assert again.measurements == run.measurements


def test_the_preflight_lists_all_that_is_missing(tiny, tmp_path, monkeypatch):
    profile = write_profile(tmp_path / "small.toml", tiny, "paper")
    profile.write_text(
        profile.read_text().replace(json.dumps(tiny("gpt2")), json.dumps(str(tmp_path)))
    )
    monkeypatch.setattr(preflight, "_memory", lambda: 1)
    with pytest.raises(MgtkitError) as error:
        reproduce.main(["genaios", "--profile", str(profile), "--output", str(tmp_path / "out")])
    for missing in (
        "could not load",
        "GB of memory",
        "subtaskA_train_monolingual",
        "subtaskB_train",
    ):
        assert missing in str(error.value)
    assert not (tmp_path / "out").exists()


def test_only_quick_with_no_data_named_falls_back(tmp_path, capsys, gensim):
    def splits(profile, data):
        return Experiment("genaios", load_profile(profile), data, tmp_path).splits(
            Track.MONOLINGUAL
        )

    assert splits("quick", None).name == "builtin"
    assert "Using the builtin sample" in capsys.readouterr().err
    for profile, data in (("quick", "public"), ("cpu", None)):
        with pytest.raises(DownloadError):
            splits(profile, data)


@pytest.mark.parametrize("options", [[], ["--profile", "cpu", "--data", "builtin"]])
def test_only_real_runs_are_recorded(options):
    with pytest.raises(MgtkitError, match="--record takes"):
        reproduce.main(["genaios", "--record", *options])


def test_the_spread_is_over_seeds_and_the_interval_over_texts(tmp_path, gensim):
    experiment = Experiment("genaios", load_profile("quick"), "builtin", tmp_path)
    splits = experiment.splits(Track.MONOLINGUAL)
    cell = experiment.origin(splits, splits.dev).mean("2", "r", "c", [[0, 0, 0, 0], [2, 2, 2, 2]])
    assert (cell.value, cell.n, cell.interval) == (1, 4, [1, 1])
    assert cell.spread == pytest.approx(2**0.5)


def test_jelarson_fills_every_cell_from_files_of_the_official_layout(
    tmp_path, empty_data, monkeypatch
):
    for split in SPLIT_NAMES:
        write_jsonl(
            empty_data / OfficialFile(Track.BOUNDARY, split).name,
            served.rows(Track.BOUNDARY, split),
        )

    def bases(data):
        run = reproduce.reproduce("jelarson", load_profile("quick"), data, tmp_path / "out")
        measured = {
            run.key(each): each.basis for each in run.measurements if each.value is not None
        }
        assert len(run.figures) == 6
        cells = [
            k
            for k, r in reported_values().items()
            if k.paper == "jelarson" and r.tolerance is not None
        ]
        return {measured.get(key) for key in cells}

    assert bases(None) == {"reproduced"}  # They pass for official while the row counts are patched.
    monkeypatch.setitem(ROWS, Track.BOUNDARY, {"train": 3649, "dev": 505, "test": 11123})
    assert bases(str(empty_data)) == {"stand-in"}


def test_tuecicl_fills_every_row_and_trains_each_part_once(
    server, tiny, tmp_path, spacy_model, gensim, empty_cache
):
    served.serve_mirror(server)
    profile = load_profile(
        str(write_profile(tmp_path / "small.toml", tiny, "paper", retrained=["jelarson"]))
    )
    run = reproduce.reproduce("tuecicl", profile, None, tmp_path / "out")
    measured = {run.key(each): each.value for each in run.measurements}
    cells = [
        k for k, r in reported_values().items() if k.paper == "tuecicl" and r.tolerance is not None
    ]
    assert all(measured[key] is not None for key in cells)
    assert len(list(empty_cache.glob("runs/tuecicl-*"))) == 7
