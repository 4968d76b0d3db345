import os

import pytest
from hypothesis import settings

from common.data.pinned import _manifest
from common.errors import DownloadError, MgtkitError
from common.files import data_folder
from common.lm.revisions import check_access
from systems.tuecicl.descriptives import load_pipeline
from systems.tuecicl.install import import_installed
from tests import support

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MGTKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MGTKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def empty_data(tmp_path, monkeypatch):
    monkeypatch.setenv("MGTKIT_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture(scope="session")
def public_data():
    """CI downloads what is missing, and fails if it cannot."""
    present = all((data_folder() / "github" / f.repo / f.path).exists() for f in _manifest())
    if not present and not os.environ.get("CI"):
        pytest.skip("the public corpora are not in the data folder; set MGTKIT_DATA, or CI=1")


@pytest.fixture(scope="session")
def hub_model():
    def available(name):
        try:
            check_access(name)
        except DownloadError as error:
            unavailable(str(error))
        return name

    return available


@pytest.fixture(scope="session")
def spacy_model():
    try:
        load_pipeline()
    except MgtkitError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def gensim():
    try:
        import_installed("gensim")
    except MgtkitError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return support.TinyModels(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def tiny_profile(tiny, tmp_path_factory):
    return support.write_profile(tmp_path_factory.mktemp("profile") / "tiny.toml", tiny, "quick")


@pytest.fixture
def server():
    with support.loopback_server() as running:
        yield running


@pytest.fixture(scope="session")
def screener(tiny_profile, tmp_path_factory):
    """The folder of a tiny `unified`, trained and calibrated by the command."""
    folder = tmp_path_factory.mktemp("screener")
    rows = [{"text": support.prose(0, seed), "label": "human"} for seed in range(1050)]
    rows += [{"text": support.prose(1, seed), "label": "machine"} for seed in range(400)]
    train = support.write_jsonl(folder / "train.jsonl", rows)
    options = ("--profile", tiny_profile, "--set", "schedule.epochs=2")
    support.cli("train", "unified", "--train", train, *options, "--output", folder / "model")
    return folder / "model"
