"""From names to systems. A system's module is imported only when it is used."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.errors import MgtkitError

if TYPE_CHECKING:
    from systems.base import System, SystemConfig
    from systems.profiles import Profile

# Names that share a class differ in their settings, which the profiles hold.
SYSTEMS = {
    "unified": "unified.system:Unified",
    "unified-fast": "unified.system:Unified",
    "binoculars": "baselines.zero_shot:ZeroShotDetector",
    "fast-detectgpt": "baselines.zero_shot:ZeroShotDetector",
    "genaios": "genaios.system:LLMixtic",
    "genaios-gpt2": "genaios.system:LLMixtic",
    "lr-tfidf": "baselines.linear:TfidfRegression",
    "lr-read": "baselines.linear:ReadabilityRegression",
    "layout": "baselines.linear:LayoutRegression",
    "roberta-base": "encoder:Encoder",
    "e5-base": "encoder:Encoder",
    "encoder": "encoder:Encoder",
    "encoder-multilingual": "encoder:Encoder",
    "xlm-r-large": "encoder:Encoder",
    "mdeberta": "encoder:Encoder",
    "tagger": "baselines.tagger:EncoderTagger",
    "jelarson": "jelarson.system:Cascade",
    "length-line": "jelarson.system:Cascade",
    "tuecicl-char": "tuecicl.recurrent:LstmClassifier",
    "tuecicl-word": "tuecicl.recurrent:LstmClassifier",
    "tuecicl-features": "tuecicl.features:FeatureClassifier",
    "tuecicl-joint": "tuecicl.joint:JointClassifier",
    "tuecicl-char-tagger": "tuecicl.recurrent:LstmTagger",
    "tuecicl-word-tagger": "tuecicl.recurrent:LstmTagger",
    "tuecicl-joint-tagger": "tuecicl.joint:JointTagger",
    "kinit": "kinit.system:Ensemble",
    "kinit-falcon": "kinit.adapter:AdapterClassifier",
    "kinit-mistral": "kinit.adapter:AdapterClassifier",
    "kinit-llama": "kinit.adapter:AdapterClassifier",
    "kinit-expert": "encoder:Encoder",
    "kinit-english-expert": "encoder:Encoder",
}

# These come trained and calibrated.
SHIPPED = ("unified", "unified-fast", "binoculars", "fast-detectgpt")
SHIPPED_FOLDER = Path(__file__).with_name("shipped")


def system_class(name: str) -> type[System[Any]]:
    if name not in SYSTEMS:
        raise MgtkitError(f"unknown system {name!r}; choose from {', '.join(SYSTEMS)}")
    module, _, attribute = SYSTEMS[name].partition(":")
    found: type[System[Any]] = getattr(import_module(f"systems.{module}"), attribute)
    return found


def configure(name: str, profile: Profile, *changes: dict[str, Any]) -> SystemConfig:
    """The profile's settings for a system, and then `changes`."""
    from common.settings import merged

    config_type = system_class(name).config_type
    parts = {field: profile.systems.get(part, {}) for field, part in config_type.parts.items()}
    settings = merged(parts, profile.systems.get(name, {}), *changes)
    return config_type.parse(settings, f"settings of {name}")


def create(name: str, profile: Profile, *changes: dict[str, Any], **options: Any) -> System[Any]:
    return system_class(name)(name, configure(name, profile, *changes), **options)


def locate(name_or_dir: str | Path | None) -> Path:
    """A name is a user's saved model before it is a shipped one. The default is never theirs."""
    if name_or_dir is None:
        return SHIPPED_FOLDER / SHIPPED[0]
    path = Path(name_or_dir).expanduser()
    if str(name_or_dir).lower() in SHIPPED and not (path / "model.json").exists():
        return SHIPPED_FOLDER / str(name_or_dir).lower()
    if not path.exists():
        raise MgtkitError(f"{path} is not a saved model, nor one of {', '.join(SHIPPED)}")
    return path.resolve()


def load(folder: Path, **options: Any) -> tuple[System[Any], str]:
    """A saved system and its signature."""
    from common.training.saved import open_folder

    description = open_folder(folder)
    kind = system_class(description.system)
    system = kind(
        description.system, kind.config_type.parse(description.config, str(folder)), **options
    )
    system.read_state(folder)
    return system, description.signature
