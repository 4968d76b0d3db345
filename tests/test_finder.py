import numpy as np
import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import mgtkit
from common.data.document import Document
from common.lm.loading import Runtime
from common.training.loop import Schedule
from systems.unified import panel
from systems.unified.examples import Example, continued_example
from systems.unified.features import Features, Tokens
from systems.unified.finder import Takeovers
from systems.unified.locator_training import postponed
from systems.unified.logistic import Logistic
from tests.support import prose

_SCHEDULE = Schedule(epochs=12, batch_size=16, learning_rate=0.01)


def _takeovers(human, machine):
    texts = [(prose(human, n, 30 + n % 3 * 10), prose(machine, n, 40)) for n in range(48)]
    return [continued_example(Document(0, f"{a} {b}", len(a.split()))) for a, b in texts]


def test_tuning_teaches_boundaries_alone_and_always_starts_afresh(screener):
    detector, text = mgtkit.load(screener), f"{prose(1, 5006, 60)} {prose(0, 5007, 60)}"
    before = detector.detect(text)
    assert abs(detector.boundary(text)[0]["label"] - 60) > 30  # Rounding picks the end.
    found = []
    for _ in range(2):  # Here the authors have changed places.
        detector.system.tune_boundaries(Takeovers(_takeovers(1, 0)), _SCHEDULE)
        found.append(detector.system._finder.networks["finder"].state_dict())
    assert detector.boundary(text)[0]["label"] == pytest.approx(60, abs=10)
    assert detector.detect(text) == before
    torch.testing.assert_close(*found)


def test_a_postponed_takeover_joins_two_versions_at_sentences_near_one_place():
    def version(mark, sentence_words, group, opening=0):
        text = " ".join(["Go" + " on" * (sentence_words - 1) + "."] * (120 // sentence_words))
        starts = [0] + [place + 1 for place, letter in enumerate(text) if letter == " "]
        values = torch.tensor([[mark, token] for token in range(120)])
        span = (starts[opening], len(text)) if opening else (0, 0)
        return (
            Example(text, span, None, group, bool(opening)),
            Features(values, np.array([[start, start + 2] for start in starts])),
            Tokens(values, opening, 120 if opening else 0),
        )

    versions = [version(0, 40, "a"), version(1, 15, "a", 10), version(2, 15, "no original", 10)]
    (joined,) = postponed(*zip(*versions, strict=True))
    assert joined.values.tolist() == [[0, n] for n in range(40)] + [[1, n] for n in range(45, 120)]
    assert (joined.start, joined.stop) == (40, 115)


def test_each_kind_of_takeover_is_found_by_its_own_network_after_saving(
    screener, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr(panel, "_MEMORY_FOR_ANOTHER_MODEL", 0)
    system, by_base = mgtkit.load(screener).system, _takeovers(1, 0)
    takeovers = Takeovers(_takeovers(0, 1), short=by_base, long=by_base[:4], kinds=[by_base])
    system.tune_boundaries(takeovers, _SCHEDULE, [tiny("gpt2"), tiny("llama")])
    system.save(tmp_path / "tuned")
    detector = mgtkit.load(tmp_path / "tuned")
    chat, base = (f"{prose(a, 5006, 50)} {prose(1 - a, 5007, 60)}" for a in (0, 1))

    def loaded():
        return ["backends" in vars(scorer) for scorer in detector.system._finder._panel[0].scorers]

    assert detector.boundary(chat)[0]["label"] == pytest.approx(50, abs=10)
    assert loaded() == [False, False]
    texts = [base, "", chat, base, "One", f"{prose(1, 5008, 700)} {prose(0, 5009, 700)}"]
    labels = [row["label"] for row in detector.boundary(texts)]
    assert labels[:5] == pytest.approx([50, 0, 50, 50, 0], abs=10)
    assert labels == system.find_boundaries(texts).labels
    assert loaded() == [True, True]


def test_a_panel_alone_learns_where_a_text_turns_predictable(tiny, hub_model):
    def takeover(seed, words):
        ending = 3 * " It is one of the most important things that you can do for the rest of us."
        return continued_example(Document(0, prose(0, seed, words) + ending, words))

    models = [hub_model("distilbert/distilgpt2"), tiny("llama")]
    readers = panel.Panel(models, Runtime.choose(), cache=False)
    evidence = panel.PanelEvidence.fitted(readers, [[takeover(n, 30) for n in range(12)]])
    (words,) = readers.read([takeover(99, 90).text])
    assert len(words) == 90 + 3 * 17
    assert evidence(words).argmax().item() == pytest.approx(90, abs=5)


@pytest.mark.parametrize(("gigabytes", "kept"), [(3, False), (5, True)])
def test_a_panel_keeps_its_models_only_with_memory_to_spare(tiny, monkeypatch, gigabytes, kept):
    memory = psutil.virtual_memory()._replace(available=gigabytes * 10**9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    readers = panel.Panel([tiny("gpt2"), tiny("llama")], Runtime.choose(), cache=False)
    first, second = (next(readers.read([prose(0, 0, 30)])) for _ in range(2))
    assert ["backends" in vars(scorer) for scorer in readers.scorers] == [kept, kept]
    assert torch.equal(first, second)


def test_a_token_belongs_to_the_word_in_which_it_ends():
    offsets = np.array([[0, 2], [2, 5], [5, 7], [7, 8], [8, 9], [9, 10]])
    assert panel.word_indices("An apex 42", offsets).tolist() == [0, 1, 1, 2, 2, 2]


@given(st.integers(2, 12), st.integers(0, 2**31))
def test_the_panels_odds_are_those_of_two_normal_parts_with_drifting_means(length, seed):
    words = torch.randn(length, 2, generator=torch.Generator().manual_seed(seed))
    evidence, variances = panel.PanelEvidence(2, 2), np.array([0.4, 1.5])
    for kind, ratio in enumerate(evidence.kinds):
        ratio.weight[kind] = 1
    # A normal log-likelihood ratio has a mean of half its variance.
    evidence.human_variance.copy_(torch.tensor(variances))
    evidence.human_mean.copy_(-evidence.human_variance / 2)

    def likelihood(values, mean, variance):
        if not (size := len(values)):
            return 0
        covariance = variance * np.eye(size) + (panel._DRIFT * variance) ** 2
        return multivariate_normal([mean] * size, covariance).logpdf(values)

    def odds(values, first, variance):
        plain = multivariate_normal(-variance / 2, variance).logpdf(values).sum()
        human = likelihood(values[:first], -variance / 2, variance)
        return human + likelihood(values[first:], variance / 2, variance) - plain

    expected = [
        logsumexp([odds(own, first, v) for own, v in zip(words.T.numpy(), variances, strict=True)])
        for first in range(length)
    ]
    assert (evidence(words) / panel._TRUST).tolist() == pytest.approx(expected, abs=1e-3)


def test_a_logistic_regression_gives_the_likelihood_ratio_however_rare_a_class_is():
    labels = torch.arange(40_000) < 4000
    rows = torch.randn(40_000, 1, generator=torch.Generator().manual_seed(0)) * 2 + 10
    ratio = Logistic(1)
    ratio.fit(rows + 2 * labels[:, None], labels, torch.ones(40_000), 1e-6)
    assert ratio(torch.tensor([[11.0], [13]])).tolist() == pytest.approx([0, 1], abs=0.06)
