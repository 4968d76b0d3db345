"""An ensemble as a tree: a leaf is a member's vote, and a list is the majority of its items."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from systems.kinit.thresholds import Scores, Thresholds, Votes, apply_thresholds, fit_thresholds

Tree = str | Sequence[Any]

ADAPTERS = {"Falcon": "falcon", "Mistral": "mistral", "Llama-2": "llama"}
STATISTICS = {
    "Likelihood": "likelihood",
    "Entropy": "entropy",
    "Rank": "rank",
    "Log-rank": "log_rank",
    "Deviation": "llm_deviation",
    "Binoculars": "binoculars",
}
EXPERTS = "PLMoE"
# The prefix r means robust, and the suffix -ES early stopping.
FINE_TUNED = (
    *(
        f"{prefix}{name}{suffix}"
        for name in ADAPTERS
        for prefix in ("", "r")
        for suffix in ("", "-ES")
    ),
    EXPERTS,
    f"{EXPERTS}-ES",
)
# A member votes by its thresholds, unless its name ends in ":fixed" or ":certain".
ENSEMBLES: dict[str, Tree] = {
    "S3": ["Entropy", "Rank", "Binoculars"],
    "S5": ["Likelihood", "Entropy", "Rank", "Log-rank", "Deviation"],
    "LLM2S3": ["Falcon", "Mistral", "S3"],
    "rLLM2S3": ["rFalcon", "rMistral", "S3"],
    "rLLM2B-ES": ["rLlama-2-ES", "rMistral-ES", "Binoculars"],
    "LLM2B1": ["Falcon:certain", "Mistral:certain", "Binoculars"],
    "rMistral1": "rMistral:certain",
}
BINOCULARS_THRESHOLD = 0.9015310749276843  # its authors', for the Falcon pair
CERTAIN = 1 / (1 + 2**-11)  # the lowest probability that a float16 softmax rounds to 1
MAX_DEPTH = 10


class Leaf(NamedTuple):
    member: str
    cut: str


def _expanded(tree: Tree) -> Leaf | Sequence[Any]:
    tree = ENSEMBLES.get(tree, tree) if isinstance(tree, str) else tree
    return Leaf(*tree.partition(":")[::2]) if isinstance(tree, str) else tree


def leaves(tree: Tree, depth: int = 0) -> Iterator[Leaf]:
    """Raises ValueError for anything that is not a tree of known members."""
    node = _expanded(tree)
    if isinstance(node, Leaf):
        cuts = {
            **dict.fromkeys(STATISTICS, ("",)),
            "Binoculars": ("", "fixed"),
            **dict.fromkeys(FINE_TUNED, ("", "fixed", "certain")),
        }
        if node.cut not in cuts.get(node.member, ()):
            raise ValueError(f"unknown vote {tree!r}; choose from {', '.join([*ENSEMBLES, *cuts])}")
        yield node
    elif not isinstance(node, list | tuple) or not node or depth == MAX_DEPTH:
        raise ValueError(f"a vote is a name or a list of votes, at most {MAX_DEPTH} deep")
    else:
        for child in node:
            yield from leaves(child, depth + 1)


def members_of(tree: Tree, *, calibrated_only: bool = False) -> list[str]:
    wanted = (leaf.member for leaf in leaves(tree) if not (calibrated_only and leaf.cut))
    return list(dict.fromkeys(wanted))


def calibrate(
    scores: Mapping[str, Scores],
    labels: Sequence[int],
    languages: Sequence[str],
    *,
    learn_directions: bool,
) -> dict[str, Thresholds]:
    """A text that lacks any score is left out of every fit, as by the authors."""
    missing = np.isnan(np.array([*scores.values()])).any(axis=0)
    return {
        member: fit_thresholds(
            np.where(missing, math.nan, values),
            labels,
            languages,
            learn_direction=learn_directions and member in STATISTICS,
        )
        for member, values in scores.items()
    }


def machine_share(
    tree: Tree,
    scores: Mapping[str, Scores],
    thresholds: Mapping[str, Thresholds],
    languages: Sequence[str],
    certain: float = CERTAIN,
) -> Scores:
    """The share of the last step's votes that say machine. Over a half decides."""

    def vote(leaf: Leaf) -> Votes:
        values = scores[leaf.member]
        if leaf.cut == "certain":
            return values >= certain
        if leaf.cut == "fixed":
            return values > (1 - BINOCULARS_THRESHOLD if leaf.member == "Binoculars" else 0.5)
        return apply_thresholds(thresholds[leaf.member], values, languages)

    def share(branch: Tree) -> Scores:
        node = _expanded(branch)
        if isinstance(node, Leaf):
            return vote(node).astype(float)
        return np.mean([share(child) > 0.5 for child in node], axis=0)

    return share(tree)
