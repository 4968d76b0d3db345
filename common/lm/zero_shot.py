"""The seven zero-shot scores, raw, as functions of one text's token statistics."""

import numpy as np

from common.lm.request import PAIR_STATISTICS, Request, TokenStatistics

SCORES = (
    "likelihood",
    "entropy",
    "rank",
    "log_rank",
    "llm_deviation",
    "binoculars",
    "fast_detectgpt",
)
_TINY = 1e-12  # keeps a ratio finite where a model is certain of every token


def zero_shot_request(observer: str, performer: str, max_tokens: int) -> Request:
    statistics = ("observed", "entropy", "rank", *PAIR_STATISTICS)
    values = {"models": (observer, performer), "statistics": statistics, "max_tokens": max_tokens}
    return Request.parse(values, "ZeroShot")


def zero_shot_scores(tokens: TokenStatistics, padding_id: int | None) -> dict[str, float] | None:
    """None where the scores are undefined: the text has under two tokens, or only padding."""
    not_padding = tokens.token_ids != padding_id
    if len(tokens.token_ids) < 2 or not not_padding.any():
        return None
    log_rank = np.log(tokens["rank"])
    performer = tokens["performer_observed"]
    # Binoculars also counts the prediction made after the last token.
    cross_entropy = tokens.by_position["cross_entropy"][not_padding].mean()
    discrepancy = performer.sum() + tokens["cross_entropy"].sum()
    values = (
        tokens["observed"].mean(),
        tokens["entropy"].mean(),
        tokens["rank"].mean(),
        log_rank.mean(),
        np.square(log_rank).mean(),
        -performer.mean() / np.maximum(cross_entropy, _TINY),
        discrepancy / np.sqrt(np.maximum(tokens["cross_variance"].sum(), _TINY)),
    )
    return dict(zip(SCORES, map(float, values), strict=True))
