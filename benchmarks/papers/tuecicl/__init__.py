"""TueCICL's Tables 1 to 4, and every boundary system with and without the data's artefacts."""

from benchmarks.experiment import Experiment
from benchmarks.papers.tuecicl import subtask_a, subtask_c
from common.data.document import Track
from systems.tuecicl.descriptives import load_pipeline
from systems.tuecicl.install import import_installed

TRACKS = (Track.MONOLINGUAL, Track.BOUNDARY)
SYSTEMS = ("tuecicl-features", "encoder", "tagger")
SAMPLED = True


def run(experiment: Experiment) -> None:
    # A missing library or spaCy model should not wait for hours to show.
    load_pipeline()
    import_installed("gensim")
    subtask_a.replay(experiment)
    subtask_a.run(experiment)
    if splits := experiment.available(Track.BOUNDARY):
        subtask_c.run(experiment, splits)
