import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as reference

from common import metrics
from common.data.pinned import pinned_files
from tests.support import cli, write_jsonl


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1))
def test_label_metrics_match_scikit_learn(pairs):
    gold, predicted = zip(*pairs, strict=True)
    for ours, average in ((metrics.macro_f1, "macro"), (metrics.accuracy, "micro")):
        expected = reference.f1_score(gold, predicted, average=average, zero_division=0)
        assert ours(gold, predicted) == pytest.approx(expected)


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(0, 6)), min_size=2),
    st.sampled_from([0, 0.1, 0.5, 1]),
)
def test_score_metrics_match_scikit_learn_with_ties(pairs, fpr):
    gold, scores = zip(*pairs, strict=True)
    assume(len(set(gold)) == 2)
    assert metrics.auc(gold, scores) == pytest.approx(reference.roc_auc_score(gold, scores))
    false, true, _ = reference.roc_curve(gold, scores, drop_intermediate=False)
    assert metrics.tpr_at_fpr(gold, scores, fpr) == pytest.approx(true[false <= fpr].max())


def test_the_interval_is_near_the_binomial_one():
    interval = metrics.bootstrap_interval(np.mean, [1] * 800 + [0] * 200)
    assert interval == pytest.approx((0.775, 0.825), abs=0.004)


@pytest.fixture
def score(tmp_path, capsys):
    def run(gold, predicted, *options):
        paths = [
            write_jsonl(
                tmp_path / name, [{"id": i, "label": label, "text": "a " * 49} for i, label in rows]
            )
            for name, rows in (("gold.jsonl", gold), ("pred.jsonl", predicted))
        ]
        cli("score", "-g", paths[0], "--pred_file_path", paths[1], *options)
        return capsys.readouterr().out

    return run


def test_subtask_a_by_hand_in_any_order_and_spelling(score):
    output = score(enumerate([0, 0, 0, 1]), [("3", True), (2.0, "1"), (1, 0.0), (0, 0)])
    assert output == "macro-F1=0.73333\tmicro-F1=0.75000\taccuracy=0.75000\n"


def test_subtask_b_averages_over_labels_seen_on_either_side(score):
    assert score(enumerate([0, 5]), enumerate([0, 3])).startswith("macro-F1=0.33333\tmicro-F1=0.5")


def test_subtask_c_by_hand(score):
    output = score([("a", 10), ("b", 0), ("c", 30)], [("a", 12), ("b", 5), ("c", 30)])
    assert output == "Number of samples: 3\nMean Absolute Error=2.33333\n"


@pytest.mark.parametrize(
    ("predicted", "subtask", "message"),
    [
        ([(7, 0)], "A", "missing ids: 8"),
        ([(7, 0), (8, 1), (9, 1)], "A", "unknown ids: 9"),
        ([(7, 0), (8, 1), ("8", 1)], "A", "duplicated ids: 8"),
        ([(7, 0), (8, 2)], "A", r"out of range .* 8 \(label 2\)"),
        ([(7, 6), (8, 5)], "b", r"out of range .* 7 \(label 6\)$"),
        ([(7, -1), (8, 51)], "C", r"7 \(label -1\), 8 \(label 51\)"),
        ([(7, 0), (8, 1.5)], "A", r"pred.jsonl:2 \(id 8\).*whole number"),
        ([(7, None), (8, 1)], "A", r"pred.jsonl:1 \(id 7\).*not empty"),
        ([], "A", "no rows"),
    ],
)
def test_faults_are_named_and_the_exit_is_not_zero(score, predicted, subtask, message):
    with pytest.raises(SystemExit, match=message):
        score([(7, 0), (8, 1)], predicted, "--subtask", subtask)


def test_tuecicls_submission_gets_its_official_score(public_data, tmp_path, capsys):
    (gold,) = pinned_files("kmock930/Natural-Language-Processing")
    (predicted,) = pinned_files("cicl-iscl/TueCICL_SemEval2024", "*/char-class.jsonl")
    rows = [{"id": i, "label": int(label)} for i, label in enumerate(np.load(gold.fetch()))]
    cli("score", "--gold", write_jsonl(tmp_path / "gold.jsonl", rows), "--pred", predicted.fetch())
    assert "accuracy=0.54572" in capsys.readouterr().out
