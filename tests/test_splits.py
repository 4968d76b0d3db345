import io
import pickle
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.results import read_results
from common.data.cleaning import clean
from common.data.corpora import CORPORA, PlainDataUnpickler, Sample
from common.data.document import Document, Track, data_hash, hold_out, labels_of, texts_of
from common.data.originals import group_by_original
from common.data.sources import load_splits
from common.files import staged_once, write_text
from common.text.layout import remove_layout
from common.text.words import first_word_from, split_words
from systems import registry
from systems.profiles import load_profile

CLASSIFICATION = (Track.MONOLINGUAL, Track.MULTILINGUAL, Track.ATTRIBUTION)


def test_layout_is_removed():
    text = "## **title**\n\n- it is n’t “so” , really.Then  it ends .\n"
    assert remove_layout(text) == 'Title it isn\'t "so", really. Then it ends'


def test_refusals_copies_and_preambles_are_junk():
    texts = ["I apologize, but I cannot.", "my own words", "Sure! Here's the review:\n\nGood food."]
    samples = [
        Sample("My own words.", "human", "c", "d"),
        *(Sample(t, "m", "c", "d") for t in texts),
    ]
    assert [sample.text for sample in clean(samples)] == ["My own words", "Good food"]


def test_versions_of_one_original_share_a_group():
    story = "the ferry left at dawn with nine goats and a crate of lemons for the island market"
    samples = [
        Sample(story, "human", "a", "d", pairing="a:0"),
        Sample("something else entirely", "m", "a", "d", pairing="a:0"),
        Sample(story[9:] + " and came back empty", "human", "b", "d"),
        Sample("a ferry took goats and lemons to an island market", "gemini", "b", "d"),
        Sample("rates rose again in March", "human", "b", "d"),
    ]
    groups = group_by_original(samples)
    assert len(set(groups[:4])) == 1
    assert groups[4] != groups[0]


@given(st.lists(st.tuples(st.integers(0, 1), st.sampled_from([None, *"abcde"])), max_size=40))
def test_holding_out_keeps_groups_whole_and_every_class_in_training(rows):
    documents = [Document(i, "", label, group=group) for i, (label, group) in enumerate(rows)]
    kept, held = hold_out(documents, 0.3)
    assert sorted(d.id for d in kept + held) == list(range(len(rows)))
    assert {d.group for d in kept} & {d.group for d in held} <= {None}
    assert {d.label for d in kept} == {d.label for d in documents}


def test_a_boundary_inside_a_word_leaves_that_word_human():
    assert [first_word_from("ab cd  e", offset) for offset in range(8)] == [0, 1, 1, 1, 2, 2, 2, 3]


def test_pickles_cannot_name_code():
    assert PlainDataUnpickler(io.BytesIO(pickle.dumps(["a"]))).load() == ["a"]
    with pytest.raises(pickle.UnpicklingError, match="refusing"):
        PlainDataUnpickler(io.BytesIO(pickle.dumps(Counter()))).load()


def assert_sound(splits):
    whole = (splits.train, splits.dev, splits.test)
    for one, other in combinations(whole, 2):
        assert not {d.group for d in one} & {d.group for d in other}
        assert not set(texts_of(one)) & set(texts_of(other))
    control = registry.create("layout", load_profile("quick"))
    control.fit(splits.train)
    for split in whole:
        counts = Counter(labels_of(split))
        assert len(set(counts.values())) == 1
        predicted = control.predict(texts_of(split)).probabilities.argmax(1)
        assert np.mean(predicted == labels_of(split)) < 1 / len(counts) + 0.03


@pytest.mark.parametrize("track", [Track.MONOLINGUAL, Track.ATTRIBUTION])
def test_builtin_splits_are_balanced_with_no_leak_or_layout_cue(track):
    assert_sound(load_splits("builtin", track))


@pytest.mark.parametrize("track", CLASSIFICATION)
def test_public_splits_are_balanced_with_no_leak_or_layout_cue(public_data, track):
    assert_sound(load_splits("public", track))


def test_public_dev_and_test_are_shifted(public_data):
    splits = load_splits("public", Track.MONOLINGUAL)
    assert not any(d.model.startswith("gemini") or d.source == "stories" for d in splits.train)
    assert all(d.model.startswith("gemini") for d in splits.dev if d.label)
    assert {d.source for d in splits.test} == {"stories"}
    splits = load_splits("public", Track.MULTILINGUAL)
    languages = [sorted({d.source for d in s}) for s in (splits.train, splits.dev, splits.test)]
    assert languages == [
        ["bg", "en", "id", "ur", "zh"],
        ["ar", "de", "ru"],
        ["ar", "de", "en", "it"],
    ]


def test_the_recorded_run_used_todays_splits(public_data):
    sizes = load_profile("cpu").sizes
    (run,) = [r for r in read_results() if (r.paper, r.profile) == ("genaios", "cpu")]
    recorded = {each.provenance.get("data_hash") for each in run.measurements}
    for track in CLASSIFICATION:
        assert data_hash(load_splits("public", track, sizes[track]).test) in recorded


def test_public_boundary_texts_are_unaltered(public_data):
    splits = load_splits("public", Track.BOUNDARY)
    assert (len(splits.train), len(splits.test)) == (505, 933)
    assert sum(len(split_words(d.text)) != len(d.text.split()) for d in splits.train) == 287
    assert all(0 < d.label <= len(split_words(d.text)) for d in splits.test)


def test_the_stress_corpora_are_read_whole(public_data):
    assert sum(s.part == "TOEFL_real_91" for s in CORPORA["liang"]()) == 91
    outfox = Counter((s.part, s.generator) for s in CORPORA["outfox"]())
    assert (len(outfox), set(outfox.values())) == (12, {500})


def test_of_two_programs_that_make_a_cached_folder_the_first_to_finish_keeps_it(tmp_path):
    folder = tmp_path / "sets"
    with staged_once(folder) as slower, staged_once(folder) as faster:
        write_text(slower / "train", "slower")
        write_text(faster / "train", "faster")
    assert (folder / "train").read_text() == "faster"
    assert [*tmp_path.iterdir()] == [folder]
    with pytest.raises(FileNotFoundError), staged_once(tmp_path / "never written"):
        pass
