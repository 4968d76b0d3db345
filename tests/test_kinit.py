import json
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

import mgtkit
from common.data.document import Document, texts_of
from common.text.lookalikes import ZERO_WIDTH_JOINER, obfuscate
from systems import registry
from systems.kinit import languages, members, votes
from systems.kinit.config import Obfuscation
from systems.kinit.thresholds import Threshold, apply_thresholds, best_threshold, fit_thresholds
from systems.profiles import load_profile
from tests.support import cli, labelled, read_jsonl, write_jsonl

GERMAN = "Das Zimmer war sauber und das Frühstück sehr gut."
HARD_TEXTS = {
    "line breaks": "Das Zimmer\nwar sauber\r\nund das Frühstück\n\nsehr gut.",
    "emoji only": "🙂🙂🎉",
    "mixed scripts": "The река rose 在夜里 و في الصباح",
    "an unknown language": "La camera era pulita e la colazione molto buona.",
    "one token": "a",
}


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=2, max_size=30))
def test_the_threshold_is_the_first_best_point_of_scikit_learns_roc_curve(rows):
    scores, labels = np.array([(0, False), (3, True), *rows], float).T
    fpr, tpr, cuts = roc_curve(labels, scores, drop_intermediate=False)
    expected = cuts[(tpr - fpr).round(9).argmax()]
    found = best_threshold(scores, labels > 0, learn_direction=False)
    assert found == (None if expected == np.inf else expected, 1)


def test_a_backward_score_never_votes_machine_unless_its_direction_is_learned():
    scores, is_machine = np.array([1.0, 2, 3, 4]), np.array([True, True, False, False])
    assert best_threshold(scores, is_machine, learn_direction=False) == Threshold(None)
    assert best_threshold(scores, is_machine, learn_direction=True) == Threshold(-2, -1)


def test_a_language_with_one_class_or_no_texts_takes_the_pooled_threshold():
    scores, labels = np.array([1.0, 2, 5, 6, 7, np.nan]), [0, 1, 0, 1, 1, 0]
    thresholds = fit_thresholds(
        scores, labels, ["en", "en", "de", "de", "ru", "ru"], learn_direction=False
    )
    assert thresholds == {"en": (2, 1), "de": (6, 1), "unknown": (6, 1)}
    found = apply_thresholds(thresholds, np.array([2, 5.9, 6, np.nan]), ["en", "ru", "zh", "en"])
    assert found.tolist() == [True, False, True, False]


def test_the_two_step_vote_by_hand():
    names = ("Falcon", "Mistral", "Entropy", "Rank", "Binoculars")
    rows = np.array([[1, 0, 1, 1, 0], [0, 0, 1, 1, 1], [1, 1, 0, 0, 0], [1, 0, 1, 0, 0]], float)
    thresholds = {name: {"unknown": Threshold(1)} for name in names}
    share = votes.machine_share(
        "LLM2S3", dict(zip(names, rows.T, strict=True)), thresholds, ["xx"] * 4
    )
    assert share * 3 == pytest.approx([2, 1, 2, 1])


def test_certain_is_where_half_precision_rounds_to_one():
    scores = {"rMistral": np.array([0.9995, 0.99952, 1])}
    assert votes.machine_share("rMistral1", scores, {}, []).tolist() == [0, 1, 1]
    assert votes.machine_share("rMistral1", scores, {}, [], certain=1).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "vote", ["Eagle", "Rank:fixed", [], ["S3", 1], json.loads("[" * 12 + '"S3"' + "]" * 12)]
)
def test_a_bad_vote_is_refused(vote):
    with pytest.raises(mgtkit.MgtkitError, match="vote"):
        registry.configure("kinit", load_profile("quick"), {"vote": vote})


def test_languages_are_believed_only_above_a_half(monkeypatch):
    identifier = languages.Identifier(languages.SMALL_COPY)
    texts = [HARD_TEXTS["line breaks"].upper(), HARD_TEXTS["an unknown language"], "", "a\ud83d"]
    assert identifier.among(texts, languages.PAPER_LANGUAGES) == ["de"] + ["unknown"] * 3
    assert identifier.identify(texts[1]) == "it"
    monkeypatch.setattr(
        languages, "MIN_PROBABILITY", identifier._model.predict(GERMAN.lower())[1][0]
    )
    assert identifier.identify(GERMAN) == "unknown"


def test_the_identifier_downloads_whole_or_not_at_all(server, empty_cache):
    server.files["/lid"] = languages._local_copy(languages.SMALL_COPY).read_bytes()
    server.cut_at = 1000
    with pytest.raises(mgtkit.MgtkitError, match=r"download|incomplete"):
        languages.Identifier(f"{server.url}/lid")
    server.cut_at = None
    assert languages.Identifier(f"{server.url}/lid").identify(GERMAN) == "de"


def test_a_fifth_of_the_texts_is_obfuscated_in_both_classes():
    documents = [Document(index, "letters " * 50, index % 2) for index in range(100)]
    changed = [d for d in members.obfuscated(documents, Obfuscation(), 0) if d not in documents]
    assert (len(changed), {d.label for d in changed}) == (20, {0, 1})
    attacked = obfuscate("a" * 20_000, 0.05, 0.1, random.Random(0))
    assert attacked.count(ZERO_WIDTH_JOINER) == pytest.approx(2000, rel=0.1)
    assert 20_000 - attacked.count("a") == pytest.approx(1000, rel=0.15)


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("falcon", "query_key_value dense dense_h_to_4h dense_4h_to_h"),
        ("mistral", "q_proj k_proj v_proj o_proj"),
        ("llama", "q_proj k_proj v_proj o_proj gate_proj up_proj down_proj"),
    ],
)
def test_the_papers_lora_targets_train_on_a_4_bit_model(tiny, name, targets):
    changes = {
        "model": tiny(name),
        "schedule": {"epochs": 2, "eval_steps": 1, "learning_rate": 0.01},
    }
    system = registry.create(f"kinit-{name}", load_profile("paper"), changes)
    system._load_untrained(2)
    adapted = {
        n.rpartition(".")[2]: m for n, m in system._model.named_modules() if hasattr(m, "lora_A")
    }
    assert set(adapted) == set(targets.split())
    for layer in adapted.values():
        assert (layer.r["default"], layer.scaling["default"]) == (64, 16 / 64)
        assert layer.base_layer.weight.quant_state.quant_type == "nf4"
    system.fit(labelled(20))
    weights = system._trained_weights()
    assert all("lora_" in key or key == "score.weight" for key in weights)
    assert all(weight.abs().sum() > 0 for weight in weights.values())
    assert not any("4bit" in type(module).__name__ for module in system._model.modules())


@pytest.mark.parametrize("vote", ["LLM2S3", '["rLlama-2-ES", "PLMoE", "Binoculars:fixed"]'])
def test_a_saved_ensemble_predicts_alike_in_a_new_process(tiny_profile, tmp_path, vote):
    vote = json.loads(vote) if "[" in vote else vote
    system = registry.create("kinit", load_profile(str(tiny_profile)), {"vote": vote})
    one_class = [Document(f"de{index}", f"{GERMAN} {index}", 0) for index in range(6)]
    system.fit([*labelled(48), *one_class], labelled(12, seed=3))
    assert all("de" not in by_language for by_language in system.thresholds.values())
    system.save(tmp_path / "model")
    texts = [*HARD_TEXTS.values(), GERMAN, *texts_of(labelled(20, seed=1))]
    expected = system.predict(texts).probabilities[:, 1]
    assert 0 < np.mean(expected > 0.5) < 1
    path = write_jsonl(tmp_path / "texts.jsonl", [{"text": text} for text in texts])
    command = ["detect", path, "--model", tmp_path / "model", "--output", tmp_path / "out.jsonl"]
    subprocess.run([sys.executable, "-m", "mgtkit", *command], check=True)
    rows = read_jsonl(tmp_path / "out.jsonl")
    assert rows.pop(1)["verdict"] == "not_scored"  # emoji only
    assert [row["score"] for row in rows] == pytest.approx(np.delete(expected, 1))


def test_a_users_model_learns_directions_and_a_one_token_text_votes_human(tiny_profile, tmp_path):
    directions = set()
    for flip in (0, 1):
        rows = [{"text": d.text, "label": d.label ^ flip} for d in labelled(40)]
        options = (
            "--profile",
            tiny_profile,
            "--set",
            "vote=Entropy",
            "--output",
            tmp_path / str(flip),
        )
        cli("train", "kinit", "--train", write_jsonl(tmp_path / "train.jsonl", rows), *options)
        detector = mgtkit.load(tmp_path / str(flip))
        directions.add(detector.system.thresholds["Entropy"]["unknown"].direction)
        assert detector.detect(HARD_TEXTS["one token"])[0]["verdict"] == "human"
    assert directions == {1, -1}
