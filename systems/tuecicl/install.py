"""Add to this environment what pip cannot resolve for TueCICL: python -m systems.tuecicl.install"""

import importlib
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from common.errors import import_extra

SPACY_MODEL = "en_core_web_sm"
COMMAND = "python -m systems.tuecicl.install"
_PYTHON = "{}.{}".format(*sys.version_info)
# PyPI lacks the model, and its gensim neither has a wheel for this Python nor compiles on it.
_ON_CONDA_FORGE = {
    "gensim": f"gensim=4.4.0=py{_PYTHON.replace('.', '')}*",
    SPACY_MODEL: f"spacy-model-{SPACY_MODEL}",
}
_DESCRIPTIVES = "textdescriptives==2.8.4"  # It asks for numpy 1, but measures the same with 2.


def import_installed(module: str) -> ModuleType:
    return import_extra(module, "tuecicl", then=COMMAND)


def _from_conda_forge(module: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "prefix")
        create = ["micromamba", "create", "-y", "-q", "--no-deps", "-c", "conda-forge"]
        subprocess.run([*create, "-p", prefix, _ON_CONDA_FORGE[module]], check=False)
        if info := next(prefix.rglob(f"{module}-*.dist-info"), None):
            for folder in (info, info.with_name(module)):
                shutil.move(folder, sysconfig.get_path("purelib"))


def install() -> list[str]:
    """What is still missing afterwards."""
    if not find_spec("textdescriptives"):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", _DESCRIPTIVES]
        subprocess.run(pip, check=False)
    for module in _ON_CONDA_FORGE:
        if not find_spec(module) and shutil.which("micromamba"):
            _from_conda_forge(module)
    importlib.invalidate_caches()
    if not find_spec(SPACY_MODEL):
        subprocess.run([sys.executable, "-m", "spacy", "download", SPACY_MODEL], check=False)
    importlib.invalidate_caches()
    return [name for name in ("textdescriptives", *_ON_CONDA_FORGE) if not find_spec(name)]


if __name__ == "__main__" and (missing := install()):
    sys.exit(
        f"Could not install {', '.join(missing)}. gensim comes from conda-forge, and needs "
        f"micromamba on the PATH and a build for Python {_PYTHON}."
    )
