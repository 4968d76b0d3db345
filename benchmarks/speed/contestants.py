"""Our jobs, a plain-transformers baseline, and calls into peers' checkouts."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple
from unittest.mock import patch

import torch

from benchmarks.speed.worker import Job, Setup
from common.lm.loading import Runtime, load_model, load_tokenizer
from common.lm.scorer import Scorer
from mgtkit.detector import load
from mgtkit.zero_shot import ZeroShot
from systems.genaios.features import DEFINITIONS, feature_columns, feature_request


def our_zero_shot(setup: Setup) -> Job:
    scorer = ZeroShot(
        setup.observer, setup.performer, setup.max_tokens, device=setup.device, dtype=setup.dtype
    )
    return lambda texts: [scores["binoculars"] for scores in scorer.score(texts)]


def our_detector(name: str, setup: Setup) -> Job:
    """All that `detect` does, from normalising to the verdict."""
    detector = load(name, device=setup.device, dtype=setup.dtype)
    detector.system.rate(["Models load on first use."])  # type: ignore[attr-defined]
    return lambda texts: [row["score"] for row in detector.detect(texts)]


def our_features(setup: Setup) -> Job:
    runtime = Runtime.choose(setup.device, setup.dtype)
    scorers = [
        Scorer(feature_request(model, setup.observer, setup.max_tokens, None), runtime)
        for model in (setup.observer, setup.performer)
    ]
    _ = [(scorer.framer, scorer.backends) for scorer in scorers]

    def job(texts: Sequence[str]) -> list[float]:
        first, _ = ([feature_columns(t, DEFINITIONS) for t in s.score(texts)] for s in scorers)
        return [columns[:, 0].mean().item() for columns in first]

    return job


def _causal(model: str, setup: Setup) -> Any:
    return load_model("AutoModelForCausalLM", model, Runtime.choose(setup.device, setup.dtype))


def _batches(texts: Sequence[str], size: int) -> Iterator[list[str]]:
    return (list(texts[start : start + size]) for start in range(0, len(texts), size))


def plain_transformers(setup: Setup) -> Job:
    """The Binoculars score alone, written the obvious way."""
    tokenizer = load_tokenizer(setup.observer)
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "right"
    models = [_causal(model, setup) for model in (setup.observer, setup.performer)]

    @torch.inference_mode()
    def score(texts: list[str]) -> Any:
        batch = tokenizer(
            texts, padding=True, truncation=True, max_length=setup.max_tokens, return_tensors="pt"
        ).to(models[0].device)
        ids, real = batch["input_ids"], batch["attention_mask"]
        log_p, log_q = (m(ids, attention_mask=real).logits.float().log_softmax(-1) for m in models)
        observed = log_q[:, :-1].gather(-1, ids[:, 1:, None])[..., 0] * real[:, 1:]
        expected = (log_p.exp() * log_q).sum(-1) * real
        return (observed.sum(1) / real[:, 1:].sum(1) / (expected.sum(1) / real.sum(1))).tolist()

    return lambda texts: [value for b in _batches(texts, setup.batch_size) for value in score(b)]


def _peer_module(setup: Setup, name: str) -> Any:
    sys.path.insert(0, str(setup.peer))
    return import_module(name)


def _peer_binoculars(module: Any, setup: Setup) -> Any:
    return module.Binoculars(
        setup.observer,
        setup.performer,
        use_bfloat16=setup.dtype == "bfloat16",
        max_token_observed=setup.max_tokens,
    )


def binoculars(setup: Setup) -> Job:
    peer = _peer_binoculars(_peer_module(setup, "binoculars"), setup)
    return lambda texts: [
        v for b in _batches(texts, setup.batch_size) for v in peer.compute_score(b)
    ]


def llmixtic(setup: Setup) -> Job:
    """Its models are loaded beforehand, as ours are."""
    models = {model: _causal(model, setup) for model in (setup.observer, setup.performer)}
    config = {
        "models": list(models),
        "features": ["observed", "most_likely", "entropy"],
        "max_length": setup.max_tokens,
        "batch_size": setup.batch_size,
        "top_k": 1,
        "cache_dir": ".",
    }
    peer = _peer_module(setup, "src.vectorizer").ProbabilisticVectorizer(config)
    peer.load_model = models.__getitem__

    def job(texts: Sequence[str]) -> Any:
        with tempfile.TemporaryDirectory(dir=".") as empty_cache:
            predicted = peer.transform(list(texts), empty_cache)[..., 1].float()
        return (predicted.sum(1) / predicted.count_nonzero(1)).tolist()

    return job


def imgtb(setup: Setup) -> Job:
    """Its five statistics in one call, then its Binoculars: the quickest way that it offers."""
    module = _peer_module(setup, "methods.implemented_methods.binoculars_metric")
    five_statistics = import_module("methods.utils").get_s5
    from_pretrained = module.AutoModelForCausalLM.from_pretrained

    def load_unquantised(*args: Any, load_in_4bit: bool, **options: Any) -> Any:
        return from_pretrained(*args, **options)  # transformers 5 no longer takes that argument.

    with patch.object(module.AutoModelForCausalLM, "from_pretrained", load_unquantised):
        peer = _peer_binoculars(module, setup)

    @torch.no_grad()
    def job(texts: Sequence[str]) -> list[float]:
        for text in texts:
            five_statistics(text, peer.observer_model, peer.tokenizer, peer.observer_model.device)
        return [v for b in _batches(texts, setup.batch_size) for v in peer.compute_score(b)]

    return job


class Contest(NamedTuple):
    job: str
    ours: Callable[[Setup], Job]
    peer_name: str
    peer: Callable[[Setup], Job]
    share_of_texts: float = 1
    """Less for a slow peer, so that the benchmark stays short."""
    same_values: bool = True


def against_shipped(contest: Contest) -> list[Contest]:
    return [
        contest._replace(job=name, ours=partial(our_detector, name), same_values=False)
        for name in ("unified", "unified-fast")
    ]


BASELINE = Contest("Zero-shot scores", our_zero_shot, "plain transformers", plain_transformers)
# By a file that marks the peer's checkout.
PEERS = {
    "binoculars/detector.py": Contest(
        "Zero-shot scores", our_zero_shot, "ahans30/Binoculars", binoculars
    ),
    "src/vectorizer.py": Contest(
        "LLMixtic's features", our_features, "jogonba2/llmixtic", llmixtic, 0.25
    ),
    "methods/utils.py": Contest("KInIT's statistics", our_zero_shot, "kinit-sk/IMGTB", imgtb, 0.5),
}
