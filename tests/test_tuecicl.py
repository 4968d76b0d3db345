import bz2
import sys

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from benchmarks.papers.tuecicl.subtask_a import replayed_cells
from common.errors import MgtkitError
from common.training.tagging import Tokens, find_boundaries
from systems import registry
from systems.profiles import load_profile
from systems.tuecicl import descriptives, vectors
from systems.tuecicl.inputs import Characters, Words
from systems.tuecicl.joint import word_means
from systems.tuecicl.networks import Recurrent
from tests.support import TEXTS, plain_log_probabilities


def test_characters_by_hand():
    reading = Characters(max_characters=8)
    symbols, owners, truncated = reading.symbols("A1  b!", tagging=True)
    assert symbols == ["a", "<digit>", "<space>", "<space>", "b", "<mark>", "<space>"]
    assert (owners, truncated) == ([0, 0, 0, 1, 2, 2, 2], False)
    unmapped = reading.replace(classes=False, max_characters=2).symbols("A1  b!", tagging=False)
    assert unmapped == (["<start>", "a", "1", "<end>"], [], True)


def test_words_by_hand():
    symbols, owners, _ = Words(max_tokens=20, vectors="trained").symbols(
        "It's  42 A\r\nb2", tagging=True
    )
    assert list(zip(symbols, owners, strict=True)) == [
        *(("it", 0), ("", 0), ("s", 0)),
        *(("", 1), ("", 2), ("a", 3), ("b2", 3)),
    ]


@pytest.mark.parametrize("directions", [1, 2])
def test_the_lstm_equals_torchs_on_packed_sequences(directions):
    torch.manual_seed(0)
    ours = Recurrent(torch.nn.Embedding(9, 4), 6, 2, 0.2, directions, 2).eval()
    reference = torch.nn.LSTM(4, 6, 2, bidirectional=directions == 2)
    reference.load_state_dict(
        {
            name.replace("l0", f"l{depth}") + "_reverse" * backward: weight
            for depth, layer in enumerate(ours.layers)
            for backward, lstm in enumerate(layer)
            for name, weight in lstm.named_parameters()
        }
    )
    texts = [torch.randint(9, (length,)) for length in (7, 4, 1)]
    expected = unpack_sequence(reference(pack_sequence([ours.embedding(t) for t in texts]))[0])
    torch.testing.assert_close(ours(texts), expected)


def test_the_boundary_is_the_first_tagged_word_or_else_the_last():
    def tag(texts):
        return [torch.nn.functional.one_hot(tags, 2) for tags in texts]

    words = torch.tensor([0, 0, 2, 3])
    texts = [Tokens(torch.tensor(tags), words, 9, False) for tags in ([0, 0, 1, 0], [0] * 4)]
    assert find_boundaries(tag, texts, 100).labels == [2, 9]


def test_word_means_by_hand():
    means = word_means(torch.tensor([[1.0], [3.0], [5.0]]), torch.tensor([0, 0, 1]), 3)
    assert means.flatten().tolist() == [2, 5, 0]


def test_training_vectors_without_gensim_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(MgtkitError, match=r"gensim is not installed.* systems\.tuecicl\.install"):
        vectors.train_vectors([["a", "a"]], 4, 0)


def test_published_vectors_are_streamed_for_the_words_needed(
    server, empty_cache, monkeypatch, gensim
):
    monkeypatch.setattr(vectors, "ALWAYS_KEPT", 1)
    rows = b"5 2\nENTITY/A 0 0\nthe 1 2\nrare 3 4\nnew york 5 6\nriver 7 8\n"
    server.files = {"/all.txt.bz2": bz2.compress(rows), "/cut.txt": rows[:-10]}
    found = vectors.published_vectors(f"{server.url}/all.txt.bz2", {"river", "new"})
    assert {word: found[word].tolist() for word in found.index_to_key} == {
        "the": [1, 2],
        "river": [7, 8],
    }
    with pytest.raises(MgtkitError, match="4 of 5 rows"):
        vectors.published_vectors(f"{server.url}/cut.txt", {"river"})


def test_features_by_hand(spacy_model, tiny, tiny_profile):
    system = registry.create("tuecicl-features", load_profile(str(tiny_profile)), dtype="float32")
    (row,), _ = system.extract(TEXTS[:1])
    assert len(row) == 66
    measures = dict(zip(descriptives.COLUMNS, row.tolist(), strict=False))
    assert (measures["n_tokens"], measures["sentence_length_mean"], measures["doc_length"]) == (
        15,
        15,
        17,
    )
    ids = tiny.tokenizer(TEXTS[0])["input_ids"]
    total = plain_log_probabilities(tiny("gpt2"), ids)[range(len(ids) - 1), ids[1:]].sum()
    assert row[-1].item() == pytest.approx(-total.item() / len(ids), abs=1e-4)


def test_features_are_the_same_from_several_processes_and_from_the_cache(
    spacy_model, empty_cache, monkeypatch
):
    alone = descriptives.describe(TEXTS, use_cache=False)
    monkeypatch.setattr(descriptives, "_TEXTS_PER_TASK", 2)
    monkeypatch.setattr(descriptives, "_TASKS_WORTH_A_PROCESS", 1)
    np.testing.assert_allclose(descriptives.describe(TEXTS, use_cache=True), alone, rtol=1e-4)
    monkeypatch.setattr(descriptives, "_measure", lambda _: pytest.fail("computed again"))
    np.testing.assert_allclose(descriptives.describe(TEXTS, use_cache=True), alone, rtol=1e-4)


def test_the_replay_gives_the_papers_test_column(public_data):
    assert [round(cell.value, 5) for cell in replayed_cells()] == [
        0.54572,
        0.7212,
        0.88227,
        0.69296,
    ]
