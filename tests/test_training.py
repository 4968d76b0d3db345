import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from common.errors import MgtkitError
from common.training import checkpoints
from common.training.checkpoints import Checkpoint
from common.training.dropout import QuickDropout, dropout
from common.training.loop import Schedule, in_batches, seeded, train
from tests.support import cli, labelled, write_jsonl


def fit(errors, tokens_per_pass=100, **settings):
    """Returns the model, and its weight at each evaluation."""
    inputs, seen, errors = torch.arange(8.0)[:, None], [], iter(errors)

    def validate():
        seen.append(model.weight.item())
        return next(errors)

    with seeded(0):
        model = torch.nn.Linear(1, 1, bias=False)
        schedule = Schedule(batch_size=4, learning_rate=0.1, **settings)
        loss = lambda batch: (model(inputs[batch]) - 9 * inputs[batch]).square().sum()  # noqa: E731
        train(model, schedule, range(1, 9), loss, validate, tokens_per_pass)
    return model, seen


def test_patience_stops_training_and_the_latest_best_weights_return():
    model, seen = fit([3, 1, 2, 1, 5, 0], epochs=50, eval_steps=3, patience=3)
    assert len(seen) == 5
    assert model.weight.item() == seen[3] != seen[-1]
    assert not model.training


def test_the_last_step_is_evaluated():
    assert len(fit([2, 1], epochs=2, eval_steps=3)[1]) == 2


def test_splitting_a_batch_into_passes_changes_nothing():
    whole, split = (fit([2, 1], size, epochs=2, clip=0)[1] for size in (100, 1))
    assert whole == pytest.approx(split)


def test_divergence_is_an_error():
    with pytest.raises(MgtkitError, match="diverged"):
        fit([float("nan")], epochs=1)


def test_batched_results_come_back_in_order():
    assert in_batches(torch.tensor, [2, 9, 1, 9, 5], 10).tolist() == [0, 1, 2, 3, 4]


def test_quick_dropout_drops_its_share_and_keeps_the_mean():
    layer, ones = torch.nn.Dropout(0.1), torch.ones(401, 499)
    with seeded(0), QuickDropout():
        values = layer(ones)
        assert layer.eval()(ones).equal(ones)
    with seeded(0):
        assert values.equal(dropout(ones, 0.1, training=True))
    assert (values == 0).float().mean().item() == pytest.approx(0.1, abs=0.003)
    assert values.mean().item() == pytest.approx(1, abs=0.004)


def fit_with_dropout(checkpoint=None, die_after=None, **settings):
    inputs, calls = torch.arange(24.0).view(8, 3) / 24, []

    def loss(batch):
        calls.append(batch)
        if len(calls) == die_after:
            raise KeyboardInterrupt
        return (model(inputs[batch]) - 1).square().sum()

    def validate():
        return abs(model(inputs).mean().item() - 0.4)  # It passes its best on the way.

    with seeded(0):
        model = torch.nn.Sequential(torch.nn.Dropout(0.3), torch.nn.Linear(3, 1))
        schedule = Schedule(epochs=6, batch_size=3, learning_rate=0.1, eval_steps=2, **settings)
        train(model, schedule, [1] * 8, loss, validate, 100, checkpoint=checkpoint)
    return model[1].weight.tolist(), len(calls)


@pytest.mark.parametrize("die_after", [2, 4, 11])
def test_a_killed_training_resumes_exactly(tmp_path, monkeypatch, die_after):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    path, (weights, steps) = tmp_path / "state", fit_with_dropout()
    with pytest.raises(KeyboardInterrupt):
        fit_with_dropout(Checkpoint(path), die_after)
    assert fit_with_dropout(Checkpoint(path)) == (weights, steps - die_after + 1)
    assert not path.exists()


def test_a_run_goes_on_from_an_early_stopped_one_but_not_the_other_way(tmp_path):
    path, (weights, steps), early = (
        tmp_path / "state",
        fit_with_dropout(),
        fit_with_dropout(patience=1),
    )
    assert fit_with_dropout(Checkpoint(path, keep=True), patience=1) == early
    assert early[1] < steps
    assert fit_with_dropout(Checkpoint(path, keep=True)) == (weights, steps - early[1])
    assert fit_with_dropout(Checkpoint(path), patience=1) == early


@pytest.mark.skipif(torch.cuda.device_count() == 1, reason="each process needs a GPU of its own")
def test_two_processes_under_accelerate_train_the_same_adapter_as_one(tiny_profile, tmp_path):
    texts = write_jsonl(tmp_path / "train.jsonl", labelled(41))
    settings = ("dropout=0", "mixed_precision=false", "bits=0", "schedule.learning_rate=1e-3")
    command = ["train", "kinit-mistral", "--train", texts, "--profile", tiny_profile]
    command += [part for setting in settings for part in ("--set", setting)]
    cli(*command, "--output", tmp_path / "one")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launch += ["--num_processes", "2", "--main_process_ip", "127.0.0.1"]
    launch += ["--main_process_port", port, "-m", "mgtkit"]
    done = subprocess.run(
        [*launch, *command, "--output", tmp_path / "two"],
        capture_output=True,
        text=True,
        check=False,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "Training in 2 processes" in done.stderr
    one, two = (load_file(tmp_path / name / "weights.safetensors") for name in ("one", "two"))
    assert one["score.weight"].abs().max() > 5e-3
    torch.testing.assert_close(two["score.weight"], one["score.weight"], atol=5e-4, rtol=0)
