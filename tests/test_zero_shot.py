import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import mgtkit
from benchmarks.speed.report import markdown
from mgtkit.zero_shot import OBSERVER, PERFORMER
from tests.support import TEXTS, plain_log_probabilities


def defined_scores(token_ids, observer, performer, padding_id):
    log_p, log_q = (plain_log_probabilities(model, token_ids) for model in (observer, performer))
    p, positions, targets = log_p.exp(), range(len(token_ids) - 1), token_ids[1:]
    ranks = 1.0 + (log_p[:-1] > log_p[positions, targets, None]).sum(1)
    mean = (p * log_q).sum(1)
    variance = (p * log_q**2).sum(1) - mean**2
    observed = log_q[positions, targets]
    return {
        "likelihood": log_p[positions, targets].mean(),
        "entropy": -(p * log_p).sum(1)[:-1].mean(),
        "rank": ranks.mean(),
        "log_rank": ranks.log().mean(),
        "llm_deviation": (ranks.log() ** 2).mean(),
        "binoculars": observed.mean() / mean[torch.tensor(token_ids) != padding_id].mean(),
        "fast_detectgpt": (observed.sum() - mean[:-1].sum()) / variance[:-1].sum().sqrt(),
    }


@pytest.mark.parametrize("architecture", ["llama", "falcon"])
def test_scores_follow_their_definitions(tiny, architecture):
    pair = tiny(architecture), tiny(architecture, seed=1)
    texts = [TEXTS[0], TEXTS[4], "A text</s> with the padding token in it."]
    for text, scores in zip(
        texts, mgtkit.ZeroShot(*pair, 40, dtype="float32").score(texts), strict=True
    ):
        expected = defined_scores(tiny.tokenizer(text)["input_ids"][:40], *pair, padding_id=1)
        assert scores == pytest.approx(
            {k: v.item() for k, v in expected.items()}, rel=2e-4, abs=1e-4
        )


def test_undefined_scores_are_none_and_a_string_is_one_text(tiny):
    scorer = mgtkit.ZeroShot(tiny("llama"), tiny("llama", seed=1))
    empty, single, whole = scorer.score(iter(["", "a", TEXTS[0]]))
    assert set(empty.values()) == set(single.values()) == {None}
    assert scorer.score(TEXTS[0]) == [pytest.approx(whole, rel=0.02, abs=0.02)]
    assert json.dumps(whole, allow_nan=False)
    assert scorer.score([float("nan")]) == [empty]  # as pandas gives an empty cell
    with pytest.raises(mgtkit.MgtkitError, match="text 1 is a float"):
        scorer.score(["fine", 1.5])


def test_default_precision_keeps_binoculars_within_a_hundredth(hub_model):
    pair, texts = (hub_model(OBSERVER), hub_model(PERFORMER)), [TEXTS[0] + " " + TEXTS[2]]
    default, exact = (mgtkit.ZeroShot(*pair, dtype=d).score(texts)[0] for d in (None, "float32"))
    assert abs(default["binoculars"] - exact["binoculars"]) < 0.01


def test_the_speed_baseline_computes_the_same_score(tiny):
    from benchmarks.speed.contestants import our_zero_shot, plain_transformers
    from benchmarks.speed.worker import Setup

    setup = Setup(tiny("llama"), tiny("llama", seed=1), "cpu", "float32", batch_size=2)
    np.testing.assert_allclose(
        plain_transformers(setup)(TEXTS[2:]), our_zero_shot(setup)(TEXTS[2:]), atol=1e-4
    )


def test_the_speed_report_gives_the_share_of_the_limit():
    side = {"tokens_per_second": 500, "peak_gb": 1.0, "start_up_seconds": 2.0}
    race = {"job": "J", "peer_name": "P", "peer_settings": "S", "ours": side, "peer": side}
    race |= {"ratio": 1, "ratio_range": [1, 1], "largest_difference": 0, "texts": 1, "tokens": 1}
    report = dict.fromkeys(("hardware", "dtype", "torch", "models", "texts", "tokens", "rounds"), 1)
    report |= {"gflops": 1, "limit_tokens_per_second": 2000, "failures": {"Q": "no module"}}
    text = markdown(report | {"races": [race]})
    assert "| 25%" in text
    assert "Q did not run: no module" in text


def test_the_front_door_and_the_tables_import_no_torch():
    code = "import sys, mgtkit.cli, common.scoring, benchmarks.tables.__main__; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"torch", "transformers", "sklearn"} & set(loaded.stdout.split())
