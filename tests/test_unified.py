import random
from itertools import combinations_with_replacement

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import mgtkit
from benchmarks.unified.attacks import all_three
from common.data.document import Document
from common.data.screening import NON_NATIVE, screening_set
from systems import registry
from systems.unified.examples import Splicing, continued_example, examples_of
from systems.unified.passages import MIN_TOKENS, Passages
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
