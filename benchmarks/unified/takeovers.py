"""The texts that the shipped models' `boundary` is tuned on."""

from collections.abc import Sequence

from benchmarks.unified import continuations as made
from common.data.boundaries import repaired
from common.data.document import Document, Track
from common.data.screening import BASE_MODELS, screening_set
from common.data.sources import load_splits
from common.training.loop import Schedule
from systems.unified.examples import Example, Splicing, continued_example, examples_of
from systems.unified.finder import Takeovers
from systems.unified.system import Unified

DEV_TEXTS = 150
PANEL = ("HuggingFaceTB/SmolLM2-360M", "EleutherAI/pythia-410m", "openai-community/gpt2-medium")
_SPLICED_TEXTS, _ORIGINALS_FOR_THE_PANEL = 450, 220
_TUNING = Schedule(
    epochs=4, batch_size=16, learning_rate=3e-3, weight_decay=0.1, group_by_length=True
)


def training_texts() -> list[Document]:
    return screening_set("train")[DEV_TEXTS:]


def subtask_c_dev() -> list[Document]:
    return [*map(repaired, load_splits("public", Track.BOUNDARY).train)]


def _examples(continued: Sequence[Document]) -> list[Example]:
    return [*map(continued_example, continued)]


def _spliced(train: Sequence[Document]) -> list[Example]:
    chat = [d for d in train if d.model not in BASE_MODELS]
    examples = examples_of(chat, Splicing(mixed_share=1, joined_share=0))
    finished = [e for e in examples if 0 < e.machine[0] < e.machine[1] == len(e.text)]
    return [e for e in finished if not e.continues][:_SPLICED_TEXTS]


def _kinds(
    train: Sequence[Document], versions: Sequence[Document], paired: Sequence[Example]
) -> list[list[Example]]:
    """Text that the panel finds predictable, and text that it hardly does."""
    groups = [*dict.fromkeys(e.group for e in paired if e.continues)][:_ORIGINALS_FOR_THE_PANEL]
    public = [(d, e) for d, e in zip(versions, paired, strict=True) if e.group in groups]
    humans = [e for d, e in public if not d.label]
    opt, neox = (
        [e for d, e in public if d.model == model and e.continues]
        for model in ("opt-2.7b", "gpt-neox-20b")
    )
    larger = _examples(made.continuations(train, made.LARGER))
    by_top_k, by_top_p = larger[: -made.BATCH_SIZE], larger[-made.BATCH_SIZE :]
    return [humans + opt + by_top_k, neox + by_top_p]


def tune_boundaries(system: Unified, subtask_c: Sequence[Document]) -> None:
    train = training_texts()
    groups = {d.group for d in train if d.model in BASE_MODELS}
    versions = [d for d in train if d.model in BASE_MODELS or (d.group in groups and not d.label)]
    paired = examples_of(versions, Splicing(mixed_share=0, joined_share=0))
    short = made.continuations(train, made.USUAL)
    short += made.continuations(train, made.LATE, made.LONG_OPENINGS)
    long = made.continuations(train, made.LENGTHY, new_tokens=made.LENGTHY_TOKENS)
    takeovers = Takeovers(
        _examples(subtask_c), _spliced(train), _examples(short), _examples(long), paired
    )
    if system.config.reading.statistics:
        kinds = _kinds(train, versions, paired)
        system.tune_boundaries(takeovers._replace(kinds=kinds), _TUNING, PANEL)
    else:
        system.tune_boundaries(takeovers, _TUNING)
