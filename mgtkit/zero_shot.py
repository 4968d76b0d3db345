"""Zero-shot scores from a pair of language models."""

from collections.abc import Iterable

from common.lm.loading import Runtime
from common.lm.scorer import Scorer
from common.lm.zero_shot import SCORES, zero_shot_request, zero_shot_scores
from mgtkit.inputs import as_documents

OBSERVER = "HuggingFaceTB/SmolLM2-135M"
PERFORMER = "HuggingFaceTB/SmolLM2-135M-Instruct"


class ZeroShot:
    """Seven raw scores of each text's first `max_tokens` tokens, from one pass of each model."""

    def __init__(
        self,
        observer: str = OBSERVER,
        performer: str = PERFORMER,
        max_tokens: int = 512,
        *,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        request = zero_shot_request(str(observer), str(performer), max_tokens)
        self._scorer = Scorer(request, Runtime.choose(device, dtype))
        self._padding_id = self._scorer.framer.vocabulary.padding_id
        _ = self._scorer.backends  # A model that cannot load fails here, not at the first text.

    def score(self, texts: str | Iterable[str]) -> list[dict[str, float | None]]:
        """One mapping per text, in order. For a text of under two tokens every score is None."""
        return [
            dict(zero_shot_scores(tokens, self._padding_id) or dict.fromkeys(SCORES))
            for tokens in self._scorer.score([document.text for document in as_documents(texts)])
        ]
