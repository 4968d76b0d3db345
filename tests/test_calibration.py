import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import mgtkit
from common.calibration import Bin, Calibration, binned, combined
from tests.support import cli, labelled, prose, write_jsonl


def calibration_of(*bins):
    return Calibration(signature="s", languages=("en",), bins=bins)


def test_p_values_by_hand():
    short, long = Bin(min_words=0, scores=range(300)), Bin(min_words=100, scores=range(-399, 0))
    calibration = calibration_of(short, long)
    assert [calibration.p_value(score, 99) * 301 for score in (300, 299, 298.5, -1)] == [
        pytest.approx(rank) for rank in (1, 2, 2, 301)
    ]
    assert calibration.p_value(0, 100) == 1 / 400


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=20))
def test_windows_combine_as_scipys_smallest_adjusted_p_value(p_values):
    assert combined(p_values) == pytest.approx(false_discovery_control(p_values).min())


@given(st.integers(300, 3000), st.integers(1, 300))
def test_every_bin_has_300_texts_and_every_text_a_bin(count, lengths):
    words = [50 + index % lengths for index in range(count)]
    bins = binned(words, words, 0.01)
    assert min(len(each.scores) for each in bins) >= 300
    assert [score for each in bins for score in each.scores] == sorted(words)
    assert all(each.min_words <= each.scores[0] for each in bins)


@pytest.mark.parametrize("windows", [1, 4, 30])
def test_the_rate_holds_however_long_the_document(windows):
    rng, flags = np.random.default_rng(windows), []
    for _ in range(40):
        calibration = calibration_of(*binned([200] * 900, rng.normal(size=900).tolist(), 0.05))
        # An author's windows resemble each other.
        scores = (rng.normal(size=(100, 1)) + rng.normal(size=(100, windows))) / 2**0.5
        flags += [combined([calibration.p_value(s, 200) for s in row]) <= 0.05 for row in scores]
    assert 0.015 < np.mean(flags) < 0.058


def test_a_rate_that_the_texts_cannot_support_is_refused(screener):
    with pytest.raises(mgtkit.MgtkitError, match="needs 9,999 human texts"):
        mgtkit.load(screener).detect(prose(0, 0), fpr=0.0001)
    with pytest.raises(mgtkit.MgtkitError, match="a share up to"):
        mgtkit.load(screener).detect(prose(0, 0), fpr=5)


def test_any_model_can_be_calibrated_on_a_users_texts(tmp_path, screener):
    train = [{"text": prose(index % 2, index), "label": index % 2} for index in range(40)]
    train = write_jsonl(tmp_path / "train.jsonl", train)
    cli("train", "lr-tfidf", "--train", train, "--output", tmp_path / "plain")
    with pytest.raises(mgtkit.MgtkitError, match="until `mgtkit calibrate`"):
        mgtkit.load(tmp_path / "plain").detect("text", fpr=0.01)

    few = [{"text": prose(0, seed % 200)} for seed in range(400)] + labelled(20)
    options = ("--model", tmp_path / "plain", "--output", tmp_path / "mine")
    with pytest.raises(SystemExit, match=r"needs 300 human texts.*there are 200"):
        cli("calibrate", write_jsonl(tmp_path / "few.jsonl", few), *options)
    humans = [{"text": prose(0, seed)} for seed in range(100, 500)]
    cli("calibrate", write_jsonl(tmp_path / "humans.jsonl", humans), *options)
    detector = mgtkit.load(tmp_path / "mine")
    rows = detector.detect([prose(0, seed) for seed in range(1000, 1500)], fpr=0.1)
    assert 0.05 < np.mean([row["label"] for row in rows]) < 0.15
    (row,) = detector.detect(prose(1, 999))
    assert (row["verdict"], row["p_value"]) == ("machine", 1 / 401)

    other = shutil.copytree(screener, tmp_path / "other")
    shutil.copy(tmp_path / "mine" / "calibration.json", other)
    with pytest.raises(mgtkit.MgtkitError, match="was made for lr-tfidf"):
        mgtkit.load(other)
    (other / "calibration.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(mgtkit.MgtkitError, match="newer mgtkit"):
        mgtkit.load(other)
