"""Training the locator, on texts that have a machine's passage and on splices of their tokens."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from common.lm.batching import Batch, padded_batches
from common.progress import progress
from common.training.loop import Schedule, train
from systems.unified.examples import Example, sentence_starts
from systems.unified.features import Features, Tokens
from systems.unified.locator import Locator
from systems.unified.passages import MIN_TOKENS, Passages
from systems.unified.rater import Rater

_TOKENS_PER_PASS = 4096
_TEXTS_TO_STANDARDISE = 300
_CROPPED_SHARE = 0.5
_MIN_CROP = 50
_MIN_OPENING = 12  # tokens
_MID_SENTENCE_SHARE = 0.3
_HUMAN_ENDING_SHARE = 0.25
_COST_PER_TOKEN = 0.1  # of distance, in nats


def _sentence_tokens(example: Example, features: Features, low: int, high: int) -> list[int]:
    """Those from `low` to `high` that start a sentence."""
    starts = features.offsets[:, 1].searchsorted(sentence_starts(example.text), "right")
    return [start for start in starts.tolist() if low <= start <= high]


def splices(
    examples: Sequence[Example], read: Sequence[Features], texts: Sequence[Tokens], share: float
) -> Iterator[Tokens]:
    """Joining tokens that are already read costs no pass of the language model."""
    rng, humans = random.Random(0), defaultdict(list)
    for index, (example, text) in enumerate(zip(examples, texts, strict=True)):
        if text.start == text.stop and len(text.values) > _MIN_OPENING:
            for key in {example.group, example.source, None}:
                humans[key].append(index)

    def cut(index: int, low: int, high: int) -> int:
        fitting = _sentence_tokens(examples[index], read[index], low, high)
        is_mid_sentence = not fitting or rng.random() < _MID_SENTENCE_SHARE
        return rng.randint(low, high) if is_mid_sentence else rng.choice(fitting)

    for index, (example, text) in enumerate(zip(examples, texts, strict=True)):
        partners = (
            (example.group and humans[example.group]) or humans[example.source] or humans[None]
        )
        if not partners or text.stop - text.start < 2 * MIN_TOKENS or rng.random() >= share:
            continue
        human = texts[partner := rng.choice(partners)].values
        start = cut(partner, _MIN_OPENING, len(human))
        # Never the very first tokens, whose states say that a text begins.
        middle = text.values[
            cut(index, text.start + 5, text.stop - 3 * MIN_TOKENS // 2) : text.stop
        ]
        ending = human[start:] if rng.random() < _HUMAN_ENDING_SHARE else human[:0]
        yield Tokens(torch.cat([human[:start], middle, ending]), start, start + len(middle))


def _cropped(text: Tokens) -> Tokens:
    length, (chance, first, last) = len(text.values), torch.rand(3).tolist()
    spare = max(0, length - _MIN_CROP) * (chance < _CROPPED_SHARE)
    offset = int(first * spare * 0.7) if chance < _CROPPED_SHARE / 2 else 0
    end = length - int(last * (spare - offset) * 0.7)
    start, stop = max(text.start, offset), min(text.stop, end)
    if stop - start < MIN_TOKENS:
        return text
    return Tokens(text.values[offset:end], start - offset, stop - offset)


def lengthened(texts: Sequence[Tokens]) -> Iterator[Tokens]:
    """Each with the machine's parts of one or two others after its own."""
    rng = random.Random(0)
    for text in texts:
        others = rng.choices(texts, k=rng.randint(1, 2))
        values = torch.cat([text.values, *(other.values[other.start :] for other in others)])
        stop = len(values) - rng.randint(0, (len(values) - text.stop) // 2)
        yield Tokens(values[:stop], text.start, stop)


def shortened(texts: Sequence[Tokens]) -> Iterator[Tokens]:
    """Each without the end of its machine's part."""
    rng = random.Random(0)
    for values, start, stop in texts:
        end = rng.randint(min(start + 2 * MIN_TOKENS, stop), stop)
        yield Tokens(values[:end], start, end)


def postponed(
    examples: Sequence[Example], read: Sequence[Features], texts: Sequence[Tokens]
) -> Iterator[Tokens]:
    """Continuations that start later: an original's first sentences replace their own.

    Both are cut at about the same place, since states show how far into a text they are.
    """
    rng = random.Random(0)
    originals = {e.group: index for index, e in enumerate(examples) if not e.machine[1]}
    for example, features, text in zip(examples, read, texts, strict=True):
        if not example.continues or (index := originals.get(example.group)) is None:
            continue
        last = text.stop - 3 * MIN_TOKENS
        ends = _sentence_tokens(examples[index], read[index], _MIN_OPENING, last)
        if ends and (starts := _sentence_tokens(example, features, text.start, last)):
            end = rng.choice(ends)
            start = min(starts, key=lambda start: abs(start - end))
            values = torch.cat([texts[index].values[:end], text.values[start:]])
            yield Tokens(values, end, len(values))


def with_clues(rater: Rater, texts: Iterable[Tokens]) -> list[Tokens]:
    """Those that have a machine's passage."""
    marked = []
    with progress("finding clues", None, "text") as bar:
        for values, start, stop in texts:
            if start < stop:
                marked.append(Tokens(rater.with_clues(rater.tokens(values)), start, stop))
                bar.update()
    return marked


def sampled_tokens(texts: Sequence[Tokens]) -> Tensor:
    chosen = torch.randperm(len(texts))[:_TEXTS_TO_STANDARDISE].tolist()
    return torch.cat([texts[index].values for index in chosen])


def _weighed(locator: Locator, texts: Sequence[Tokens]) -> tuple[Passages, Tensor]:
    sizes = torch.tensor([(len(text.values), text.start, text.stop) for text in texts]).T
    return Passages.of(locator([text.values for text in texts]), sizes[0]), sizes


def passage_loss(locator: Locator, texts: Sequence[Tokens]) -> Tensor:
    """Minus the log-probability of the true passage, given that there is one."""
    texts = [*map(_cropped, texts)] if locator.training else texts
    (passages, (_, starts, stops)), rows = _weighed(locator, texts), range(len(texts))
    true = passages.opening[rows, starts] + passages.closing[rows, stops - 1]
    return (passages.log_odds() - true).clamp_min(0).sum()


def takeover_loss(locator: Locator, texts: Sequence[Tokens]) -> Tensor:
    """The same for its first token alone, and the expected distance from it."""
    passages, (lengths, starts, _) = _weighed(locator, texts)
    places = torch.arange(passages.opening.shape[1])
    logs = passages.opening.masked_fill(places >= lengths[:, None], -torch.inf).log_softmax(1)
    distance = (logs.exp() * (places - starts[:, None]).abs()).sum()
    return _COST_PER_TOKEN * distance - logs[range(len(texts)), starts].sum()


def fit_locator(
    locator: Locator,
    schedule: Schedule,
    summed_loss: Callable[[Locator, Sequence[Tokens]], Tensor],
    texts: Sequence[Tokens],
    dev: Sequence[Tokens],
) -> None:
    def loss(batch: Batch) -> Tensor:
        return summed_loss(locator, [texts[index] for index in batch])

    def dev_error() -> float:
        batches = padded_batches([len(text.values) for text in dev], _TOKENS_PER_PASS)
        return sum(summed_loss(locator, [dev[i] for i in b]).item() for b in batches) / len(dev)

    train(locator, schedule, [len(t.values) for t in texts], loss, dev_error, _TOKENS_PER_PASS)
