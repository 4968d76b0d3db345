"""The organisers' subtask C baseline: an encoder fine-tuned to tag each piece of each word."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import torch
from torch import Tensor

from common.data.boundaries import Boundaries, check_boundaries
from common.data.document import Document, labels_of, with_dev
from common.lm.revisions import pin
from common.text.words import encodable, split_words
from common.training.dropout import QuickDropout
from common.training.loop import seeded
from common.training.tagging import Tokens, find_boundaries, train_tagger
from systems.base import BoundaryFinder
from systems.pretrained import EncoderConfig, Pretrained

_MARKERS = 2


class EncoderTagger(Pretrained[EncoderConfig], BoundaryFinder[EncoderConfig]):
    auto_class = "AutoModelForTokenClassification"

    @cached_property
    def _pieces(self) -> Callable[[str], list[int]]:
        return lru_cache(2**16)(lambda word: self._tokenizer.encode(word, add_special_tokens=False))

    def _tokens(self, text: str) -> Tokens:
        """Each word is tokenised alone, with no leading space, so an empty word vanishes."""
        room, words = self.config.max_tokens - _MARKERS, split_words(encodable(text))
        ids: list[int] = []
        owners: list[int] = []
        for index, word in enumerate(words):
            if len(ids) > room:
                break
            pieces = self._pieces(word)
            ids += pieces
            owners += [index] * len(pieces)
        inputs, kept = (torch.tensor(values[:room], dtype=torch.long) for values in (ids, owners))
        return Tokens(inputs, kept, int(kept[-1]) if ids else 0, len(ids) > room)

    def _tag(self, texts: list[Tensor]) -> list[Tensor]:
        """A model that reads fewer than `max_tokens` goes through a text window by window."""
        tokenizer = self._tokenizer
        size = min(self.config.max_tokens, tokenizer.model_max_length) - _MARKERS
        windows = [window.tolist() for text in texts for window in text.split(size)]
        with QuickDropout():
            logits = self._forward(
                [[tokenizer.cls_token_id, *w, tokenizer.sep_token_id] for w in windows]
            )
        tagged = torch.cat([row[1 : len(w) + 1] for row, w in zip(logits, windows, strict=True)])
        return list(tagged.split([len(text) for text in texts]))

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        check_boundaries(train_set, dev)
        self.config = config = self.config.replace(model=pin(self.config.model))
        with seeded(config.seed):
            self._load(config.model, num_labels=2, ignore_mismatched_sizes=True)
            examples, held_out = (
                [
                    (self._tokens(d.text), label)
                    for d, label in zip(split, labels_of(split), strict=True)
                ]
                for split in with_dev(
                    train_set, dev, config.schedule.held_out_share, stratified=False
                )
            )
            train_tagger(
                self._model, config.schedule, self._tag, examples, held_out, self._tokens_per_pass
            )

    def predict(self, texts: Sequence[str]) -> Boundaries:
        return find_boundaries(self._tag, [*map(self._tokens, texts)], self._tokens_per_pass)
