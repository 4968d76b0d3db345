import platform

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from common.errors import MgtkitError
from common.lm import scorer as scorer_module
from common.lm import tokenizing
from common.lm.backends import kernels
from common.lm.backends.packed import PackedBackend
from common.lm.backends.stock import StockBackend
from common.lm.batching import ShrinkingBudget, packed_batches, padded_batches
from common.lm.framing import Framer
from common.lm.loading import Runtime, load_model
from common.lm.reduction import reduce_logits
from common.lm.request import PAIR_STATISTICS, Request
from common.lm.scorer import Scorer
from tests.support import ARCHITECTURES, TEXTS, plain_log_probabilities, plain_model

FLOAT32 = Runtime.choose("cpu", "float32")
SINGLE = ("observed", "top", "entropy", "rank")
CAUSAL = [name for name in ARCHITECTURES if name not in ("encoder", "masked")]
PACKED = {"gpt2", "llama", "llama-biased", "mistral", "neox", "qwen2"}


def score(texts, *models, runtime=FLOAT32, cache=False, **options):
    options.setdefault("statistics", SINGLE + PAIR_STATISTICS * (len(models) - 1))
    return list(Scorer(Request(models=models, **options), runtime, cache=cache).score(texts))


def plain_statistics(token_ids, observer, performer):
    log_p, log_q = (plain_log_probabilities(m, token_ids)[:-1] for m in (observer, performer))
    targets, p = torch.tensor(token_ids[1:]).long()[:, None], log_p.exp()
    return {
        "observed": log_p.gather(1, targets)[:, 0],
        "top": log_p.max(1).values,
        "entropy": -(p * log_p).sum(1),
        "performer_observed": log_q.gather(1, targets)[:, 0],
        "cross_entropy": -(p * log_q).sum(1),
        "cross_variance": (p * log_q**2).sum(1) - (p * log_q).sum(1) ** 2,
    }, [1 + (log_p > log_p.gather(1, targets) + slack).sum(1).numpy() for slack in (1e-4, -1e-4)]


def assert_matches_plain(results, observer, performer, names=None):
    for result in results:
        expected, (lowest, highest) = plain_statistics(result.token_ids, observer, performer)
        for name in names or expected:
            np.testing.assert_allclose(
                result[name], expected[name], atol=1e-4, rtol=0, err_msg=name
            )
        # Only a token within rounding of another may change places with it.
        assert np.all((lowest <= result["rank"]) & (result["rank"] < highest))


def test_reduction_by_hand():
    p, q = torch.tensor([[0.5, 0.25, 0.25]]), torch.tensor([[0.125, 0.5, 0.375]])
    values = reduce_logits([p.log() + 7, q.log()], torch.tensor([1]), SINGLE + PAIR_STATISTICS)
    expected = [-1.386294, -0.693147, 1.039721, 2, -0.693147, 1.458215, 0.396268]
    assert values[0].tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("architecture", CAUSAL)
def test_statistics_match_plain_transformers_whatever_is_in_the_batch(tiny, architecture):
    pair = tiny(architecture), tiny(architecture, seed=1)
    scorer = Scorer(Request(models=pair, statistics=SINGLE + PAIR_STATISTICS), FLOAT32)
    assert isinstance(scorer.backends[0], PackedBackend) == (architecture in PACKED)
    assert_matches_plain(scorer.score(TEXTS * 2 + [TEXTS[0][:n] for n in range(9, 60, 7)]), *pair)
    assert_matches_plain(scorer.score(TEXTS[:1]), *pair)


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_processors_that_prefer_the_other_product_agree(tiny, monkeypatch, architecture):
    other = not kernels.prefers_onednn(torch.float32) and platform.machine() == "x86_64"
    monkeypatch.setattr(kernels, "prefers_onednn", lambda _: other)
    pair = tiny(architecture), tiny(architecture, seed=1)
    assert_matches_plain(score(TEXTS, *pair), *pair)


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M", "distilbert/distilgpt2"])
def test_real_models_match_plain_transformers(hub_model, name):
    results = score(TEXTS[:3], hub_model(name), max_tokens=80)
    assert_matches_plain(results, name, name, ("observed", "top", "entropy"))


@pytest.mark.parametrize(
    "name",
    [
        "HuggingFaceTB/SmolLM2-135M",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "FacebookAI/roberta-base",
    ],
)
def test_a_tokenizer_read_from_its_files_equals_that_of_transformers(hub_model, name):
    theirs = tokenizing._through_transformers(hub_model(name))
    ours = tokenizing._gpt2_from_files(name) or tokenizing._roberta_from_files(name)
    assert ours.markers == theirs.markers
    for text in (*TEXTS, " In  2024,\n\n  3½ of ²5 <|im_end|> 1,000.50  "):
        first, second = (each.tokenizer.encode(text) for each in (ours, theirs))
        assert (first.ids, first.offsets) == (second.ids, second.offsets)


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "falcon"])
def test_bfloat16_is_close_to_float32(tiny, architecture):
    (exact,) = score(TEXTS[4:], tiny(architecture))
    (rough,) = score(TEXTS[4:], tiny(architecture), runtime=Runtime.choose("cpu", "bfloat16"))
    assert 0 < np.abs(exact["observed"] - rough["observed"]).mean() < 0.05


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_large_logits_are_not_rounded_coarsely(tiny, architecture):
    weight = plain_model(tiny(architecture)).lm_head.weight.detach().bfloat16().float()
    # Two tokens compete at logits of about 100, where bfloat16 has steps of 0.5.
    targets = torch.arange(5, 25)
    both = torch.stack([weight[targets], weight[targets + 20]], 1)
    states = (torch.linalg.pinv(both) @ torch.tensor([100.2, 99.9])).bfloat16()
    request = Request(models=(tiny(architecture),), statistics=("observed",), max_tokens=16)
    (backend,) = Scorer(request, Runtime.choose("cpu", "bfloat16")).backends
    found, exact = backend.head(states, targets).float(), states.float() @ weight.T
    rows = torch.arange(20)
    errors = (found - exact)[rows, targets] - (found - exact)[rows, targets + 20]
    assert errors.abs().max() < 0.01


@pytest.mark.parametrize(("bits", "error"), [(8, 0.1), (4, 0.6)])
def test_quantised_models_are_close_but_not_equal(tiny, bits, error):
    (exact,), (quantised,) = (score(TEXTS[:1], tiny("llama"), bits=b) for b in (None, bits))
    assert 1e-4 < np.abs(exact["observed"] - quantised["observed"]).mean() < error


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "falcon"])
@pytest.mark.parametrize("layers", [(1,), (0, 2)])
def test_hidden_states_with_an_early_exit(tiny, architecture, layers):
    for result in score(TEXTS, tiny(architecture), statistics=(), hidden_layers=layers):
        ids = torch.tensor(result.token_ids).long()[None]
        expected = plain_model(tiny(architecture))(ids, output_hidden_states=True).hidden_states
        for layer in layers:
            np.testing.assert_allclose(result.hidden[layer], expected[layer][0].detach(), atol=1e-4)


@pytest.mark.parametrize("packed", [True, False])
def test_an_encoders_states_match_plain_transformers(hub_model, packed):
    name = hub_model("FacebookAI/roberta-base")
    scorer = Scorer(Request(models=(name,), statistics=(), hidden_layers=(0, 9, 12)), FLOAT32)
    if not packed:  # as on a GPU
        scorer.backends = [StockBackend(load_model("AutoModelForCausalLM", name, FLOAT32).eval())]
    assert isinstance(scorer.backends[0], PackedBackend) == packed
    plain, tokenizer = (
        auto.from_pretrained(name) for auto in (transformers.AutoModel, transformers.AutoTokenizer)
    )
    for text, result in zip(TEXTS[1:], scorer.score(TEXTS[1:]), strict=True):
        with torch.no_grad():
            expected = plain(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        for layer, states in result.hidden.items():
            np.testing.assert_allclose(states, expected.hidden_states[layer][0], atol=1e-3)


def test_the_end_marker_follows_truncation(tiny):
    long, empty = score([TEXTS[3], ""], tiny("llama"), bos=True, eos=True, max_tokens=10)
    assert long.token_ids.tolist() == [0, *tiny.tokenizer(TEXTS[3])["input_ids"][:8], 1]
    assert (long.truncated, len(long["observed"])) == (True, 9)
    assert (empty.truncated, empty.token_ids.tolist(), len(empty["observed"])) == (False, [0, 1], 1)


def test_offsets_point_into_the_text(tiny):
    (result,) = score(TEXTS[:1], tiny("llama"), bos=True)
    pieces = [TEXTS[0][start:stop] for start, stop in result.offsets]
    assert pieces[1:] == [tiny.tokenizer.decode([token]) for token in result.token_ids[1:]]


def test_texts_with_no_tokens_or_half_an_emoji(tiny):
    empty, broken = score(["", "a\ud83d"], tiny("llama"))
    assert len(empty["observed"]) == 0
    assert broken.offsets[-1, 1] == 2


def test_a_later_window_sees_the_start_marker_and_the_overlap(tiny):
    (result,) = score(TEXTS[4:], tiny("llama"), bos=True, max_tokens=16, overlap=4)
    ids = result.token_ids.tolist()
    assert not result.truncated
    assert len(result["observed"]) == len(tiny.tokenizer(TEXTS[4])["input_ids"])
    second = plain_log_probabilities(tiny("llama"), [0, *ids[12:27]])[5:]
    np.testing.assert_allclose(result["observed"][16:27], second[range(11), ids[17:28]], atol=1e-4)


@given(text=st.text(max_size=60), size=st.integers(3, 12), bos=st.booleans(), data=st.data())
def test_windows_score_every_position_once(tiny, text, size, bos, data):
    overlap = data.draw(st.integers(0, size // 2))
    options = {"max_tokens": size, "overlap": overlap, "bos": bos}
    (framed,) = Framer(Request(models=(tiny("llama"),), statistics=SINGLE, **options)).frame([text])
    scored = [token for w in framed.windows for token in w.token_ids[-len(w.targets) :]]
    assert scored == framed.token_ids.tolist()
    assert all(len(window.token_ids) <= size for window in framed.windows)


def test_logits_exist_only_a_block_at_a_time(tiny, monkeypatch):
    rows, head = [], PackedBackend.head
    monkeypatch.setattr(PackedBackend, "head", lambda s, x, y: rows.append(len(x)) or head(s, x, y))
    score([TEXTS[3] * 3, TEXTS[4] * 4], tiny("llama"))
    assert max(rows) <= 192 < sum(rows) / 3


@given(st.lists(st.integers(1, 900), max_size=30))
def test_batches_hold_every_sequence_once_and_keep_their_budget(lengths):
    padded = padded_batches(lengths, 1000)
    assert all(len(batch) * max(lengths[i] for i in batch) <= 1000 for batch in padded)
    for batches in (padded, packed_batches(lengths, 2)):
        assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))


def test_the_budget_backs_off_when_memory_runs_out():
    def work(batch):
        if len(batch) > fits:
            raise torch.OutOfMemoryError
        return batch

    fits, budget = 3, ShrinkingBudget(1000)
    assert sorted(i for batch, _ in budget.run(work, [10] * 20) for i in batch) == list(range(20))
    assert budget.tokens < 40
    fits = 0
    with pytest.raises(MgtkitError, match="out of memory"):
        list(budget.run(work, [10] * 2))


def test_a_killed_run_resumes_from_the_cache(tiny, empty_cache, monkeypatch):
    monkeypatch.setattr(scorer_module, "TEXTS_PER_STEP", 2)
    request = Request(models=(tiny("llama"),), statistics=SINGLE, hidden_layers=(1,))
    first = next(Scorer(request, FLOAT32, cache=True).score(TEXTS))
    computed, compute = [], Scorer._compute
    monkeypatch.setattr(
        Scorer, "_compute", lambda s, texts: computed.extend(texts) or compute(s, texts)
    )
    resumed = list(Scorer(request, FLOAT32, cache=True).score(TEXTS))
    assert computed == TEXTS[2:]
    np.testing.assert_equal(vars(resumed[0]), vars(first))
    cached = Scorer(request, FLOAT32, cache=True)
    assert len(list(cached.score(TEXTS))) == len(TEXTS)
    assert "backends" not in vars(cached)


def test_the_cache_is_bound_to_model_framing_and_dtype(tiny, empty_cache):
    bfloat16 = Runtime.choose("cpu", "bfloat16")
    variants = [(0, {}), (1, {}), (0, {"bos": True}), (0, {"runtime": bfloat16})]
    results = [score(TEXTS[:1], tiny("llama", s), cache=True, **o)[0] for s, o in variants]
    assert len({result["observed"].sum() for result in results}) == len(variants)


def test_scoring_leaves_the_thread_count_alone(tiny):
    before = torch.get_num_threads()
    score(TEXTS, tiny("llama"))
    assert torch.get_num_threads() == before


def test_impossible_requests_are_named(tiny, hub_model):
    with pytest.raises(MgtkitError, match="at most 1024 tokens"):
        score(TEXTS, tiny("gpt2"), max_tokens=2000)
    with pytest.raises(MgtkitError, match="hidden layers 0 to 2"):
        score(TEXTS, tiny("gpt2"), hidden_layers=(3,))
    with pytest.raises(MgtkitError, match="share a vocabulary"):
        score(TEXTS, tiny("gpt2"), hub_model("distilbert/distilgpt2"))
