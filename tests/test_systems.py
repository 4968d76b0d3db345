"""The contract that every system keeps, and the commands that users reach them through."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mgtkit
from common.data.document import labels_of, texts_of
from systems import registry
from systems.base import Classifier
from systems.baselines.readability_measures import readability_measures
from systems.profiles import BUILT_IN, load_profile
from tests.support import TEXTS, cli, labelled, mixed, read_jsonl, write_jsonl

CLASSIFIERS = [
    name for name in registry.SYSTEMS if issubclass(registry.system_class(name), Classifier)
]
BOUNDARY_FINDERS = [name for name in registry.SYSTEMS if name not in CLASSIFIERS]
BINARY = (*registry.SHIPPED, "kinit", "kinit-falcon", "kinit-mistral", "kinit-llama")
ODD_TEXTS = ["", " \n", "🙂", "word", "a\ud83d", *TEXTS, "word " * 100_000]


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_contract(tiny_profile, tmp_path, request, name, classes):
    if name in ("tuecicl-features", "tuecicl-joint"):
        request.getfixturevalue("spacy_model")
    if name in ("tuecicl-word", "tuecicl-joint"):
        request.getfixturevalue("gensim")
    system = registry.create(name, load_profile(str(tiny_profile)), cache=True)
    if classes > 2 and name in BINARY:
        with pytest.raises(mgtkit.MgtkitError, match="labels must be 0 or 1"):
            system.fit(labelled(60, classes))
        return
    system.fit(labelled(60, classes))
    held_out = labelled(36, classes, seed=1)
    predicted = system.predict(texts_of(held_out)).probabilities.argmax(1)
    if name != "layout":  # Nothing in these texts' layout tells their class.
        assert np.mean(predicted == labels_of(held_out)) > 1 / classes + 0.1
    probabilities = system.predict(ODD_TEXTS).probabilities
    assert probabilities.shape == (len(ODD_TEXTS), classes)
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    system.save(tmp_path / "model")
    assert {p.suffix for p in tmp_path.rglob("*") if p.is_file()} <= {".json", ".safetensors"}
    loaded, _ = registry.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict(ODD_TEXTS).probabilities, probabilities, atol=1e-6)
    np.testing.assert_allclose(
        loaded.predict(TEXTS[:1]).probabilities[0], probabilities[5], atol=5e-3
    )


@pytest.mark.parametrize("name", BOUNDARY_FINDERS)
def test_boundary_finder_contract(tiny_profile, tmp_path, name, request):
    if name in ("tuecicl-word-tagger", "tuecicl-joint-tagger"):
        request.getfixturevalue("gensim")
    train = write_jsonl(tmp_path / "train.jsonl", mixed(64))
    options = ["--profile", tiny_profile, "--output", tmp_path / "model"]
    if registry.system_class(name).takes_extra_texts:
        options += ["--extra", write_jsonl(tmp_path / "extra.jsonl", labelled(8))]
    cli("train", name, "--train", train, *options)
    held_out = mixed(20, seed=1)
    texts = write_jsonl(tmp_path / "texts.jsonl", held_out)
    cli("boundary", texts, "--model", tmp_path / "model", "--output", tmp_path / "out.jsonl")
    predicted = [row["label"] for row in read_jsonl(tmp_path / "out.jsonl")]
    if name not in ("jelarson", "length-line"):  # These texts all have one length.
        assert np.abs(np.subtract(predicted, labels_of(held_out))).mean() < 1.5
    detector = mgtkit.load(tmp_path / "model")
    assert [detector.boundary(d.text)[0]["label"] for d in held_out] == predicted
    for text, row in zip(ODD_TEXTS, detector.boundary(ODD_TEXTS), strict=True):
        assert row["label"] in range(text.count(" ") + 1)
    assert row["truncated"] == (name not in ("jelarson", "length-line"))
    with pytest.raises(mgtkit.MgtkitError, match="use `boundary`"):
        detector.detect("a text")


@pytest.mark.parametrize("profile", BUILT_IN)
def test_every_profile_configures_every_system(profile):
    assert set(load_profile(profile).systems) <= set(registry.SYSTEMS)
    for name in registry.SYSTEMS:
        assert registry.configure(name, load_profile(profile)).seed == 0


@pytest.mark.parametrize("classes", [2, 3])
def test_tfidf_equals_scikit_learns_pipeline(classes):
    train = labelled(31, classes)
    system = registry.create("lr-tfidf", load_profile("paper"))
    system.fit(train)
    reference = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 3)), LogisticRegression(class_weight="balanced")
    ).fit(texts_of(train), labels_of(train))
    np.testing.assert_allclose(system.predict(TEXTS).probabilities, reference.predict_proba(TEXTS))


def test_readability_measures_by_hand():
    measures = readability_measures("The cat sat. It ran!\n\nDogs bark loudly.")
    assert len(measures) == 35
    characters, _, words, _, sentences, paragraphs = measures[14:20]
    assert (characters, words, sentences, paragraphs) == (28, 8, 3, 2)


@pytest.fixture(scope="module")
def model(tiny_profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train, dev = (write_jsonl(folder / f"{n}.jsonl", labelled(n, 6)) for n in (60, 12))
    options = ("--profile", tiny_profile, "--set", "schedule.epochs=20", "--set", "seed=3")
    cli("train", "genaios", "--train", train, "--dev", dev, *options, "--output", folder / "model")
    return folder / "model"


def test_train_detect_and_score_in_a_new_process(model, tmp_path, empty_cache, capsys):
    gold, output = (
        write_jsonl(tmp_path / "gold.jsonl", labelled(24, 6, seed=2)),
        tmp_path / "out.jsonl",
    )
    command = [sys.executable, "-m", "mgtkit", "detect", gold, "--model", model, "--output", output]
    subprocess.run(command, check=True)
    rows = read_jsonl(output)
    assert rows == mgtkit.load(model).detect(row["text"] for row in read_jsonl(gold))
    assert max(row["label"] for row in rows) > 1
    assert all((row["verdict"] == "machine") == (row["label"] > 0) for row in rows)
    assert json.loads((model / "model.json").read_text())["config"]["schedule"]["epochs"] == 20
    assert not empty_cache.exists()
    cli("score", "--gold", gold, "--pred", output)
    assert float(capsys.readouterr().out.rpartition("=")[2]) > 0.3


def test_texts_without_words_are_not_scored_and_cut_ones_say_so(model, capsys):
    cli("detect", "--model", model, "--text", " ... ", "--text", TEXTS[3], "--text", "a")
    empty, long, short = map(json.loads, capsys.readouterr().out.splitlines())
    assert (empty["verdict"], empty["label"], empty["score"]) == ("not_scored", 0, None)
    assert [(row["id"], row["truncated"]) for row in (long, short)] == [(1, True), (2, False)]


def test_nothing_is_overwritten(model, tmp_path):
    texts, earlier = (
        write_jsonl(tmp_path / name, labelled(4)) for name in ("in.jsonl", "out.jsonl")
    )
    for arguments, message in (
        (("detect", texts, "--model", model, "--output", texts, "--overwrite"), "is an input"),
        (("detect", texts, "--model", model, "--output", earlier), "--overwrite"),
        (("train", "layout", "--train", texts, "--output", tmp_path), "not an empty folder"),
        (("detect", texts, earlier, "--model", model), "duplicated ids: 0, 1"),
    ):
        with pytest.raises(SystemExit, match=message):
            cli(*arguments)
    assert read_jsonl(texts) == read_jsonl(earlier) != []


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([1, 1], (), "at least two classes"),
        ([], (), "at least two classes"),
        ([1, 2], (), "labels must be 0 to 1.*ids 1"),
        ([0, 1], (), "too few training texts"),
        ([0, 1], ("--set", "epoch=1"), "epoch: Extra inputs"),
        ([0, 1], ("--profile", "fast"), "a profile is quick"),
    ],
)
def test_training_faults_are_named(tiny_profile, tmp_path, labels, options, message):
    train = write_jsonl(tmp_path / "t.jsonl", [{"text": "some words", "label": n} for n in labels])
    arguments = ("--train", train, "--profile", tiny_profile, *options, "--output", tmp_path / "m")
    with pytest.raises(SystemExit, match=message):
        cli("train", "genaios", *arguments)
    assert not (tmp_path / "m").exists()


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(mgtkit.MgtkitError, match=r"altered files: weights\.safetensors"):
        mgtkit.load(copy)
    description = copy / "model.json"
    description.write_text(
        description.read_text().replace('"format_version": 1', '"format_version": 2')
    )
    with pytest.raises(mgtkit.MgtkitError, match="newer mgtkit"):
        mgtkit.load(copy)


def test_a_changed_language_model_is_noticed(tiny, tiny_profile, tmp_path):
    local = shutil.copytree(tiny("llama"), tmp_path / "local")
    system = registry.create("genaios", load_profile(str(tiny_profile)), {"models": [str(local)]})
    system.fit(labelled(12))
    system.save(tmp_path / "model")
    shutil.copytree(tiny("llama", 1), local, dirs_exist_ok=True)
    with pytest.raises(mgtkit.MgtkitError, match="has changed"):
        mgtkit.load(tmp_path / "model")


def test_the_tagger_ignores_padding_that_a_tokenizer_was_saved_with(hub_model):
    system = registry.create("tagger", load_profile("quick"))
    system._load(hub_model(system.config.model))
    assert system._tokens("the  river.").words.tolist() == [0, 2, 2]
