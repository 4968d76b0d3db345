"""The settings of `unified`."""

from typing import Self

from common.lm.revisions import pin
from common.training.loop import Schedule
from systems.base import SystemConfig
from systems.unified.examples import Splicing
from systems.unified.features import Reading
from systems.unified.locator import Shape
from systems.unified.preference import PreferenceSettings
from systems.unified.rater import RaterSettings


class UnifiedConfig(SystemConfig):
    reading: Reading
    preference: PreferenceSettings = PreferenceSettings()
    splicing: Splicing = Splicing()
    rater: RaterSettings = RaterSettings()
    locator: Shape = Shape()
    schedule: Schedule
    """The locator's."""

    def pretrained_models(self) -> dict[str, float]:
        return {model: 4 for model in (self.reading.model, self.preference.model) if model}

    def pinned(self) -> Self:
        reading, preference = (
            part.replace(model=part.model and pin(part.model))
            for part in (self.reading, self.preference)
        )
        return self.replace(reading=reading, preference=preference)
