import random
from itertools import combinations_with_replacement

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis
from torch.nn.functional import pad

import mgtkit
from benchmarks.unified import continuations, paraphrases
from benchmarks.unified.attacks import all_three
from common.data.document import Document
from common.data.screening import NON_NATIVE, screening_set
from common.training.loop import seeded
from systems import registry
from systems.unified.components import Components
from systems.unified.examples import Example, Splicing, continued_example, examples_of
from systems.unified.features import DESCRIBED, Tokens, as_floats
from systems.unified.guesser import Guesser
from systems.unified.passages import MIN_TOKENS, Passages
from systems.unified.rater import Rater, RaterSettings
from tests.support import prose


@given(st.integers(1, 45), st.integers(0, 2**31))
def test_passages_equal_a_sum_over_every_one(length, seed):
    scores = torch.randn(1, 50, 3, generator=torch.Generator().manual_seed(seed)).double()
    spans = [
        (first, last)
        for first, last in combinations_with_replacement(range(length), 2)
        if last - first + 1 >= min(MIN_TOKENS, length)
    ]
    odds = torch.stack(
        [scores[0, a, 1] + scores[0, a : b + 1, 0].sum() + scores[0, b, 2] for a, b in spans]
    )
    passages = Passages.of(scores, torch.tensor([length]))
    assert passages.log_odds().item() == pytest.approx(odds.logsumexp(0).item())
    inside = torch.tensor([[a <= token <= b for a, b in spans] for token in range(length)])
    torch.testing.assert_close(passages.coverage()[0, :length], inside.double() @ odds.softmax(0))


def test_every_character_of_an_example_has_its_true_author():
    documents = [
        Document(seed, prose(author, seed), author, group=str(seed))
        for seed in range(60)
        for author in (0, 1)
    ]
    examples, nouns = examples_of(documents, Splicing()), {"river", "field", "cart"}
    for text, (start, stop), *_ in examples:
        assert not nouns & set(f"{text[:start]} {text[stop:]}".split())
        assert "harvest" not in text[start:stop]
    assert any(0 < e.machine[0] < e.machine[1] < len(e.text) for e in examples)
    text, (start, _), *_ = continued_example(Document(0, "**One**  two three", 3))
    assert text[start:].strip() == "three"


def test_a_passage_is_found_anywhere_in_the_text_as_given(screener):
    detector = mgtkit.load(screener)
    parts = [prose(0, 5000, 600), prose(1, 5001, 150), prose(0, 5002, 100)]
    parts = [all_three(part, random.Random(0)) for part in parts]
    human, machine, mixed = detector.detect([parts[0], prose(1, 5003, 700), "\n\n".join(parts)])
    assert (human["verdict"], human["spans"]) == ("human", [])
    assert (machine["verdict"], machine["label"], machine["truncated"]) == ("machine", 1, False)
    assert (mixed["verdict"], mixed["label"]) == ("mixed", 1)
    ((start, stop),) = mixed["spans"]
    assert start == pytest.approx(len(parts[0]), abs=80)
    assert stop == pytest.approx(len(parts[0]) + len(parts[1]), abs=80)
    (found,) = detector.boundary(f"{prose(0, 5004, 400)}  {prose(1, 5005, 60)}")
    assert found["label"] == pytest.approx(401, abs=10)


def test_novelty_is_the_mahalanobis_distance_from_the_training_texts():
    rng = np.random.default_rng(0)
    means = rng.normal(size=(500, 6)) @ (rng.random((6, 6)) + np.eye(6))
    components, new = Components(6, 6, guessing=False), rng.normal(size=6)
    components.fit(pad(torch.tensor(means).float(), (0, DESCRIBED)))
    distance = mahalanobis(new, means.mean(0), np.linalg.inv(np.cov(means.T, bias=True)))
    (reduced,) = components.reduced(pad(torch.tensor(new[None]).float(), (0, DESCRIBED)))
    found = components.novelty(reduced)
    assert found.item() + 1 == pytest.approx(distance / 6**0.5, rel=0.01)


def _made_up_tokens(style=0, subject=0, sampling=0):
    """Four states, of which one shows style and one the subject, then four statistics."""
    shifts = torch.tensor([style, subject, 0, 0, 0, 0, 0, sampling])
    return (torch.randn(60, 8) * 10 + shifts).to(torch.int8)


def test_style_counts_for_less_on_a_new_kind_of_text_and_sampling_does_not():
    kinds = [({}, 0, False), ({"style": 8}, 60, False), ({"sampling": -8}, 60, True)] * 120
    with seeded(0):
        texts = [Tokens(_made_up_tokens(**shifts), 0, stop) for shifts, stop, _ in kinds]
        examples = [Example("", (0, stop), None, None, continues) for _, stop, continues in kinds]
        rater = Rater(RaterSettings(), Components(4, 4, guessing=False), sampling=True)
        rater.fit(examples, texts)

        def odds(**shifts):
            return np.mean(
                [rater.weigh(rater.tokens(_made_up_tokens(**shifts))).total for _ in range(20)]
            )

        assert odds(style=8) > 0 > max(odds(), odds(style=8, subject=15))
        assert odds(sampling=-8, subject=15) > 0


def test_a_surprise_is_guessed_from_how_a_state_follows_the_one_before():
    def text():
        states = torch.randint(2, (60, 4)) * 40 - 20
        surprise = states[:, :1] * states.roll(1, 0)[:, :1] // 10
        return torch.cat([states, surprise, torch.zeros(60, 3)], 1).to(torch.int8)

    with seeded(0):
        guesser, new = Guesser(4), as_floats(text(), 4)
        guesser.fit([text() for _ in range(200)])
    guessed = guesser(new[:, :4])[1:, 0].detach()
    assert np.corrcoef(guessed, new[1:, 4])[0, 1] > 0.95


def test_a_continuation_keeps_its_opening_and_is_labelled_where_that_ends(tiny, monkeypatch):
    batches = [(tiny("gpt2"), {"top_k": 5})]
    texts = [Document(n, prose(n % 2, n), n % 2, group=str(n)) for n in range(6)]
    made = continuations.continuations(texts, batches, new_tokens=5)
    assert sorted(d.group for d in made) == ["0", "2", "4"]
    for document in made:
        opening = " ".join(texts[document.id].text.split()[: document.label])
        assert opening.endswith(".")
        assert document.text.startswith(opening)
        assert document.text != opening
    monkeypatch.setattr(continuations, "continued", lambda *_, **__: pytest.fail("not cached"))
    assert continuations.continuations(texts, batches, new_tokens=5) == made


def test_each_paraphrase_rewords_another_chat_models_sentences_in_order(hub_model, monkeypatch):
    monkeypatch.setattr(paraphrases, "_MODEL", hub_model("google/flan-t5-small"))
    monkeypatch.setattr(paraphrases, "_SHORTEST_TEXT", 0)
    for step in (paraphrases._REWORD, paraphrases._BACK):
        monkeypatch.setitem(step.decoding, "do_sample", False)
    ways = [way._replace(per_source=1) for way in paraphrases._REWORDINGS]
    monkeypatch.setattr(paraphrases, "_REWORDINGS", ways)
    text = "The old dog slept all day in the garden behind the house. It rained in Paris on Monday."
    authors = {"human": 0, "gpt-4": 1, "opt-2.7b": 1, "claude": 1}
    texts = [Document(name, text, label, name, group=name) for name, label in authors.items()]
    made = paraphrases.paraphrases(texts)
    assert [(d.group, d.source) for d in made] == [
        ("gpt-4", "paraphrased"),
        ("claude", "translated"),
    ]
    for document in made:
        assert "slept all day in the garden" not in document.text
        assert document.text.index("old") < document.text.index("Paris")
    monkeypatch.setattr(paraphrases, "answered", lambda *_, **__: pytest.fail("not cached"))
    assert paraphrases.paraphrases(texts) == made


def test_no_original_is_shared_between_the_sets(public_data):
    sets = {role: screening_set(role) for role in ("train", "calibration", "sealed", "stress")}
    train, calibration, sealed, stress = ({d.group for d in texts} for texts in sets.values())
    assert not train & (calibration | sealed | stress)
    assert not calibration & (sealed | stress)
    assert not any(d.label for d in sets["calibration"])
    assert sum(d.source == NON_NATIVE for d in sets["sealed"]) == 91
    seen = {d.source for d in (*sets["train"], *sets["calibration"])}
    assert not seen & {d.source for d in sets["sealed"]}


def test_the_shipped_models_are_small_and_calibrated(hub_model):
    files = [path for path in registry.SHIPPED_FOLDER.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 10**7
    assert {path.suffix for path in files} == {".json", ".safetensors"}
    for name in registry.SHIPPED:
        assert mgtkit.load(name).rate_in_force(None) == 0.01
