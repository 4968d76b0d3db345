"""Profiles: the same code at several sizes. Each is a TOML file, and may extend another."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt

from common.data.document import Sizes, Track
from common.errors import MgtkitError
from common.settings import Settings, merged

BUILT_IN = ("quick", "cpu", "paper")


class Profile(Settings):
    name: str
    data: str
    fallback_data: str | None = None
    """Used, with a notice, if no data was named and `data` cannot be downloaded."""
    smoke_test: bool = False
    seeds: PositiveInt = 1
    """Runs of each model that is quick to train."""
    stop_on_dev: bool
    """Pick checkpoints on the dev set that a cell reports, as the papers do."""
    folds: int = Field(default=5, ge=2)
    """For subtask C data that has no dev set."""
    extra_texts: PositiveInt | None = None
    """Subtask A texts that TueCICL's taggers also train on; by default, all."""
    retrained: tuple[str, ...] | None = None
    """The boundary systems that are also trained on repaired texts; by default, all."""
    sizes: dict[Track, Sizes] = Field(default_factory=dict)
    max_sizes: dict[str, Sizes] = Field(default_factory=dict)
    """Lower `sizes`, for a paper that trains many models."""
    systems: dict[str, dict[str, Any]]

    def for_paper(self, paper: str) -> Profile:
        if not (most := self.max_sizes.get(paper)):
            return self
        return self.replace(
            sizes={t: Sizes(*map(min, s, most, strict=True)) for t, s in self.sizes.items()}
        )


def load_profile(name: str) -> Profile:
    """A built-in profile by name, or a TOML file."""
    return Profile.parse({**_settings(name), "name": Path(name).stem}, f"profile {name}")


def _settings(name: str) -> dict[str, Any]:
    path = Path(__file__).with_name(f"{name}.toml") if name in BUILT_IN else Path(name)
    if not path.is_file():
        raise MgtkitError(f"a profile is {', '.join(BUILT_IN)} or a TOML file, not {name!r}")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise MgtkitError(f"{path}: {error}") from error
    if (parent := settings.pop("extends", None)) not in (None, *BUILT_IN):
        raise MgtkitError(f"{path}: extends must be one of {', '.join(BUILT_IN)}")
    return merged(_settings(parent), settings) if parent else settings
