"""What every system is: a typed config, plus fit, predict, save and load."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from common.data.boundaries import Boundaries
from common.data.document import Document, labels_of
from common.errors import MgtkitError, name_some
from common.settings import Settings
from common.training.saved import save_folder

if TYPE_CHECKING:
    from common.lm.loading import Runtime

MAX_CLASSES = 100


class SystemConfig(Settings):
    parts: ClassVar[dict[str, str]] = {}
    """Fields that hold another system's config, each with that system's name."""
    seed: int = 0

    def pretrained_models(self) -> dict[str, float]:
        """The models that the system loads, each with the bytes it holds per parameter."""
        return {}


FitPart = Callable[["System[Any]", Sequence[Document], Sequence[Document]], "System[Any]"]


def _fitted(part: System[Any], train: Sequence[Document], dev: Sequence[Document]) -> System[Any]:
    part.fit(train, dev)
    return part


class System[ConfigT: SystemConfig](ABC):
    config_type: ClassVar[type[SystemConfig]] = SystemConfig
    takes_extra_texts: ClassVar[bool] = False
    """Whether a boundary finder also learns from subtask A texts; see `as_whole_texts`."""
    characters_per_step: ClassVar[int] = 200_000
    """Of a corpus. More for a system that loads its models again for each step."""
    version: ClassVar[int] = 1
    """Raise it when the same config would train another model, so that cached runs are redone."""

    def __init__(
        self,
        name: str,
        config: ConfigT,
        *,
        cache: bool = False,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        """With `cache`, features that are costly to compute are kept on disk."""
        self.name, self.config, self.cache = name, config, cache
        self.options: dict[str, Any] = {"cache": cache, "device": device, "dtype": dtype}
        # A caller that already has trained parts replaces this, to share them.
        self.fit_part: FitPart = _fitted

    @cached_property
    def runtime(self) -> Runtime:
        from common.lm.loading import Runtime  # Systems that need no torch never import it.

        return Runtime.choose(self.options["device"], self.options["dtype"])

    @abstractmethod
    def fit(self, train_set: Sequence[Document], dev: Sequence[Document] = ()) -> None:
        """`dev` only picks the checkpoint. Without it, some training texts are held out."""

    def save(self, folder: Path) -> None:
        save_folder(folder, self.name, self.config, self.write_state)

    @abstractmethod
    def write_state(self, folder: Path) -> None: ...

    @abstractmethod
    def read_state(self, folder: Path) -> None: ...


class Predictions(NamedTuple):
    probabilities: NDArray[np.floating[Any]]
    """(texts, classes). Class 0 is human."""
    truncated: Sequence[bool]
    """Whether the system read only the start of each text."""


class Rating(NamedTuple):
    log_odds: float
    """That a machine wrote some of the window."""
    passage: tuple[int, int]
    """The characters that it would have written."""
    truncated: bool = False


class Classifier[ConfigT: SystemConfig](System[ConfigT]):
    screens: ClassVar[bool] = False
    """Whether it always reads normalised windows; any other does so once it is calibrated."""

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> Predictions:
        """Takes at least one text."""

    def rate(self, windows: Sequence[str]) -> list[Rating]:
        probabilities, truncated = self.predict(windows)
        logs = np.log(np.array([probabilities[:, 1:].sum(1), probabilities[:, 0]], float) + 1e-300)
        rows = zip((logs[0] - logs[1]).tolist(), windows, truncated, strict=True)
        return [Rating(log_odds, (0, len(window)), cut) for log_odds, window, cut in rows]


class BoundaryFinder[ConfigT: SystemConfig](System[ConfigT]):
    @abstractmethod
    def predict(self, texts: Sequence[str]) -> Boundaries:
        """Takes at least one text."""


class Marker[ConfigT: SystemConfig](Classifier[ConfigT]):
    """A classifier that also finds boundaries."""

    screens = True

    @abstractmethod
    def find_boundaries(self, texts: Sequence[str]) -> Boundaries: ...


def binary(log_odds: ArrayLike, truncated: Sequence[bool]) -> Predictions:
    machine = (1 + np.tanh(np.asarray(log_odds, float) / 2)) / 2
    return Predictions(np.column_stack([1 - machine, machine]), truncated)


def require_two_classes(name: str, train: Sequence[Document], dev: Sequence[Document]) -> None:
    if count_classes(train, dev) > 2:
        raise MgtkitError(f"{name} tells human from machine, so labels must be 0 or 1")


def count_classes(train: Sequence[Document], dev: Sequence[Document]) -> int:
    """Labels must run from 0 with no gap, so that a class's index is its label."""
    labels = labels_of(train)
    classes = len(set(labels))
    if classes < 2:
        raise MgtkitError(
            "training needs texts of at least two classes: 0 for human, 1 for machine"
        )
    if strays := [d for d in (*train, *dev) if d.label not in range(min(classes, MAX_CLASSES))]:
        raise MgtkitError(
            f"the training texts have {classes} classes, so labels must be 0 to {classes - 1} "
            f"(the limit is {MAX_CLASSES} classes); see ids {name_some(d.id for d in strays)}"
        )
    return classes
