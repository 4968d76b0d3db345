"""KInIT's Table 2 and Figure 2: replayed from the authors' scores, and then trained."""

from benchmarks.experiment import Experiment
from benchmarks.papers.kinit import by_language, replay, trained
from common.data import official
from common.data.document import Track, texts_of
from common.data.sources import load_splits
from common.errors import DownloadError
from common.progress import announce
from systems.kinit.languages import Identifier
from systems.profiles import load_profile

TRACKS = (Track.MULTILINGUAL,)
SYSTEMS = (
    "kinit",
    "kinit-llama",
    "kinit-expert",
    "kinit-english-expert",
    *trained.ENCODERS.values(),
)
SAMPLED = True


def run(experiment: Experiment) -> None:
    for attempt in (_full_replay, _dev_check) if official.is_present(*TRACKS) else (_dev_check,):
        try:
            attempt(experiment)
            break
        except DownloadError as error:
            announce(f"Leaving out a replay: {error}")
    trained.run(experiment, experiment.splits(*TRACKS))


def _dev_check(experiment: Experiment) -> None:
    for cell in replay.replayed_cells(replay.dev_check()):
        experiment.add(cell)


def _full_replay(experiment: Experiment) -> None:
    """Whatever the profile, with the whole official files and the authors' language identifier."""
    splits = load_splits("official", *TRACKS)
    identifier = Identifier(load_profile("paper").systems["kinit"]["identifier"])
    voting = replay.full_replay(splits, identifier)
    for cell in replay.replayed_cells(voting):
        experiment.add(cell)
    detected = [*map(identifier.identify, texts_of(splits.test))]
    by_language.draw(experiment, voting, detected, replay.origin_of(voting))
