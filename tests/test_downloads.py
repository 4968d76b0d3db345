import hashlib
import sys
from collections import Counter
from dataclasses import replace

import huggingface_hub.constants
import pytest

from common.data import builtin, official, pinned
from common.data.document import SPLIT_NAMES, Sizes, Track, texts_of
from common.data.sources import load_splits
from common.errors import DownloadError, MgtkitError, MissingDataError
from tests import official_files as served
from tests.support import write_jsonl

CONTENT = b"0123456789" * 100
PINNED = pinned.PinnedFile("owner/repo", "abc", "a b/c.json", hashlib.sha256(CONTENT).hexdigest())


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture(autouse=True)
def _loopback_only(server, empty_data, monkeypatch):
    monkeypatch.setattr(pinned, "RAW_FILES_URL", server.url)
    served.redirect_clients(server, monkeypatch)
    served.expect_small_files(monkeypatch)


def test_a_pinned_file_is_downloaded_once_and_checked_each_time(server):
    server.files["/owner/repo/abc/a b/c.json"] = CONTENT
    assert PINNED.fetch().read_bytes() == CONTENT
    server.files.clear()
    PINNED.fetch().write_bytes(CONTENT[:-1])
    with pytest.raises(MgtkitError, match="differs from the pinned file"):
        PINNED.fetch()


@pytest.mark.parametrize(
    ("content", "cut_at"), [(CONTENT, 10), (CONTENT[::-1], None), (None, None)], ids=range(3)
)
def test_a_cut_altered_or_absent_download_leaves_nothing(server, empty_data, content, cut_at):
    server.files["/owner/repo/abc/a b/c.json"], server.cut_at = content, cut_at
    with pytest.raises(DownloadError):
        PINNED.fetch()
    assert not files_in(empty_data)


@pytest.mark.parametrize("track", Track)
def test_every_track_comes_from_the_mirror_and_then_from_disk(server, track):
    served.serve_mirror(server)
    splits = load_splits("official", track)
    assert splits.official
    assert texts_of(splits.test) == [row["text"] for row in served.rows(track, "test")]
    server.files.clear()
    assert load_splits("official", track) == splits


def test_a_hub_timeout_of_years_means_no_hurry(server, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    served.serve_mirror(server)
    assert load_splits("official", Track.BOUNDARY).official


def test_without_gensim_the_builtin_samples_news_is_downloaded(server, monkeypatch):
    news = b"First article.\nSecond article."
    corpus = replace(builtin._LEE_CORPUS, digest=hashlib.sha256(news).hexdigest())
    monkeypatch.setattr(builtin, "_LEE_CORPUS", corpus)
    monkeypatch.setitem(sys.modules, "gensim", None)
    server.files[f"/{corpus.repo}/{corpus.commit}/{corpus.path}"] = news
    assert builtin._lee_articles() == ["First article.", "Second article."]


def test_drive_follows_a_short_mirror_and_its_hash_is_checked(server, empty_data, monkeypatch):
    track = Track.ATTRIBUTION
    served.serve_mirror(server, dropped_rows=1)
    served.serve_drive(server, track)
    with pytest.raises(DownloadError, match=r"47 rows .* SHA-256"):
        load_splits("official", track)
    assert not files_in(empty_data)
    for split in SPLIT_NAMES:
        digest = hashlib.sha256(served.jsonl(track, split)).hexdigest()
        monkeypatch.setitem(official.SHA256, official.OfficialFile(track, split).name, digest)
    assert len(load_splits("official", track).train) == 48


def write_folder(folder, track):
    for split, name in zip(
        SPLIT_NAMES, ("train_monolingual", "dev_monolingual", "monolingual"), strict=True
    ):
        write_jsonl(
            folder / "SubtaskA" / "gold" / f"subtaskA_{name}.jsonl", served.rows(track, split)
        )


def test_a_users_folder_with_an_unlabelled_test_file_beside_the_gold(tmp_path):
    write_folder(tmp_path, Track.MONOLINGUAL)
    write_jsonl(tmp_path / "A" / "subtaskA_monolingual.jsonl", [{"id": 0, "text": "no label"}])
    splits = load_splits(str(tmp_path), Track.MONOLINGUAL)
    assert (splits.official, len(splits.test)) == (True, 12)
    with pytest.raises(MissingDataError, match=r"subtaskB_train\.jsonl"):
        load_splits(str(tmp_path), Track.ATTRIBUTION)


def test_a_sample_is_balanced_and_not_official(tmp_path):
    write_folder(tmp_path, Track.MONOLINGUAL)
    splits = load_splits(str(tmp_path), Track.MONOLINGUAL, Sizes(10, 4, 4))
    assert Counter(document.label for document in splits.train) == {0: 5, 1: 5}
    assert not splits.official


def test_a_short_file_never_passes_for_the_official_one(empty_data):
    write_folder(empty_data, Track.MONOLINGUAL)
    write_jsonl(next(empty_data.rglob("*train*")), served.rows(Track.MONOLINGUAL, "train")[:-1])
    assert not load_splits(str(empty_data), Track.MONOLINGUAL).official
    with pytest.raises(MgtkitError, match="47 rows"):
        load_splits("official", Track.MONOLINGUAL)
