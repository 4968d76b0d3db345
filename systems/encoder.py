"""A fine-tuned classifier of whole texts: the papers' baselines, and KInIT's experts."""

from collections.abc import Sequence

from common.data.document import Document, data_hash, labels_of, texts_of, with_dev
from common.errors import MgtkitError
from common.files import cache_folder, fingerprint
from common.lm.revisions import identity, pin
from common.text.words import encodable
from common.training.checkpoints import Checkpoint
from common.training.classifying import train_classifier
from common.training.loop import in_batches, seeded
from systems.base import Classifier, Predictions, count_classes
from systems.pretrained import EncoderConfig, Pretrained


class Encoder[ConfigT: EncoderConfig](Pretrained[ConfigT], Classifier[ConfigT]):
    auto_class = "AutoModelForSequenceClassification"
    keeps_checkpoint = False
    """Set it if a run that differs only in having more patience will follow."""

    def _tokenize(self, texts: Sequence[str]) -> tuple[list[list[int]], list[bool]]:
        options = {"truncation": True, "max_length": self.config.max_tokens}
        encodings = (self._tokenizer(encodable(text), **options).encodings[0] for text in texts)
        ids, truncated = zip(*((e.ids, bool(e.overflowing)) for e in encodings), strict=True)
        return list(ids), list(truncated)

    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        classes = count_classes(train_set, dev)
        self.config = config = self.config.replace(model=pin(self.config.model))
        train_set, dev = with_dev(train_set, dev, config.schedule.held_out_share)
        documents = [*train_set, *dev]

        with seeded(config.seed):
            self._load_untrained(classes)
            if config.max_tokens > (limit := self._tokenizer.model_max_length):
                raise MgtkitError(f"{config.model} reads at most {limit} tokens; lower max_tokens")
            token_ids, _ = self._tokenize(texts_of(documents))
            train_classifier(
                self._model,
                config.schedule,
                lambda batch: self._forward([token_ids[index] for index in batch]),
                [len(ids) for ids in token_ids],
                labels_of(documents),
                len(train_set),
                self._tokens_per_pass,
                checkpoint=self._checkpoint(data_hash(train_set, dev)) if self.cache else None,
            )

    def _load_untrained(self, classes: int) -> None:
        self._load(self.config.model, num_labels=classes, ignore_mismatched_sizes=True)

    def _checkpoint(self, data: str) -> Checkpoint:
        settings = self.config.model_dump(mode="json", exclude={"schedule": {"patience"}})
        key = [self.version, settings, identity(self.config.model), self.runtime.dtype_name, data]
        path = cache_folder() / "checkpoints" / f"{fingerprint(key)}.safetensors"
        return Checkpoint(path, keep=self.keeps_checkpoint)

    def predict(self, texts: Sequence[str]) -> Predictions:
        token_ids, truncated = self._tokenize(texts)
        logits = in_batches(
            lambda batch: self._forward([token_ids[index] for index in batch]),
            [len(ids) for ids in token_ids],
            self._tokens_per_pass,
        )
        return Predictions(logits.softmax(-1).numpy(), truncated)
