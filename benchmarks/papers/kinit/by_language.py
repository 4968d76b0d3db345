"""Figure 2: the submitted ensemble's test accuracy for each detected language."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from benchmarks.experiment import Experiment, Origin
from benchmarks.papers.kinit.rows import SUBMITTED, Voting

_SHOWN_SHARE = 0.02  # A language detected less often goes under "other".


def draw(experiment: Experiment, voting: Voting, detected: Sequence[str], origin: Origin) -> None:
    test, counts = voting.splits["test"], Counter(detected)
    names = np.array(
        [n if counts[n] >= _SHOWN_SHARE * len(detected) else "other" for n in detected]
    )
    correct, labels = voting.correct(SUBMITTED, test), np.array(test.labels)
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes, ticks = figure.subplots(), []
    for position, (name, _) in enumerate(Counter(names.tolist()).most_common()):
        cell = origin.mean("languages", name, "test accuracy", correct[names == name])
        experiment.add(cell, quietly=True)
        axes.vlines(position, *cell.interval or (), color="C0")
        axes.plot(position, correct[names == name].mean(), "o", color="C0")
        humans, machines = np.bincount(labels[names == name], minlength=2)
        ticks.append(f"{name}\n{humans:,} / {machines:,}")
    axes.set_xticks(range(len(ticks)), ticks)
    axes.set(xlabel="Detected language, with human / machine texts", ylabel="Accuracy")
    axes.set_title(f"LLM2S3 on the test set ({origin.basis})")
    axes.grid(axis="y", alpha=0.3)
    caption = f"Figure 2: accuracy by detected language, with 95% intervals. {origin.note}."
    experiment.add_figure(f"languages-{origin.basis}", caption, figure)
