"""Every session runs in one shared environment, `.venv`, and adds to it the extra that it needs."""

import hashlib
import os
import sys
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"

ENVIRONMENT = Path(".venv").resolve()
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")
PAPERS = ("genaios", "jelarson", "kinit", "tuecicl")
VERSION = Path(".python-version").read_text().strip()  # Ray and gensim have no newer build.


def create_environment(session: nox.Session, folder: str) -> None:
    settings = Path(folder, "pyvenv.cfg")
    if not settings.exists():
        current = sys.version.startswith(f"{VERSION}.")
        session.run(sys.executable if current else f"python{VERSION}", "-m", "venv", folder)
    elif f"= {VERSION}." not in settings.read_text():
        session.error(f"{folder} is not of Python {VERSION}; move or delete it")


def install(session: nox.Session, extra: str) -> None:
    """Does nothing unless the requirements changed or the checkout moved."""
    requirements = Path("pyproject.toml").read_bytes() + Path("constraints.txt").read_bytes()
    wanted = hashlib.sha256(requirements + bytes(ENVIRONMENT)).hexdigest()
    stamp = ENVIRONMENT / f"{extra}.sha256"
    if not stamp.exists() or stamp.read_text() != wanted:
        create_environment(session, str(ENVIRONMENT))
        pip = (PYTHON, "-m", "pip", "install", "--constraint", "constraints.txt")
        session.run(*pip, "--editable", f".[{extra}]", silent=True)
        stamp.write_text(wanted)
    if extra in ("tuecicl", "dev"):
        # If a part cannot be had, whatever needs it says so.
        session.run(PYTHON, "-m", "systems.tuecicl.install", success_codes=(0, 1))


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the direction of imports."""
    install(session, "dev")
    session.run(PYTHON, "-m", "ruff", "check")
    session.run(PYTHON, "-m", "ruff", "format", "--check")
    session.run(PYTHON, "-m", "mypy")
    session.run(str(PROGRAMS / "lint-imports"))


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests."""
    install(session, "dev")
    session.run(PYTHON, "-m", "pytest", *session.posargs)


@nox.session
def regression(session: nox.Session) -> None:
    """Check per-text scores, agreement with the papers, the shipped models, and the docs."""
    install(session, "dev")
    session.run(PYTHON, "-m", "benchmarks.regression", *session.posargs)


@nox.session(default=False)
def release(session: nox.Session) -> None:
    """Install the wheel in a new environment, and use it from a folder with its own `common`."""
    checkout = Path.cwd()
    with tempfile.TemporaryDirectory() as scratch, session.chdir(scratch):
        with session.chdir(checkout):  # where pyenv finds the version
            create_environment(session, str(Path(scratch, "new")))
        programs = Path(scratch, "new", PROGRAMS.name)
        python = str(programs / "python")
        session.run(python, "-m", "pip", "wheel", "--no-deps", str(checkout), silent=True)
        pip = (python, "-m", "pip", "install", "--constraint", str(checkout / "constraints.txt"))
        session.run(*pip, "--no-compile", str(next(Path().glob("*.whl"))), silent=True)
        session.run(python, "-m", "benchmarks.tables", "jelarson", "unified", silent=True)
        profile = checkout / "benchmarks" / "regression" / "profile.toml"
        small = ("--profile", str(profile), "--data", "public")
        session.run(python, "-m", "benchmarks.reproduce", "genaios", *small, silent=True)
        Path("common").mkdir()
        Path("common", "__init__.py").write_text("raise ImportError('not ours')")
        detect = ("detect", str(checkout / "docs" / "example.txt"), "--format", "text")
        session.run(str(programs / "mgtkit"), *detect)
        session.run(python, "-m", "mgtkit", *detect, env={"HF_HUB_OFFLINE": "1"}, silent=True)


def add_reproduction(paper: str) -> None:
    def reproduce(session: nox.Session) -> None:
        install(session, paper)
        session.run(PYTHON, "-m", "benchmarks.reproduce", paper, *session.posargs)

    reproduce.__doc__ = f"Run the experiments of {paper} and print its tables."
    nox.session(reproduce, name=f"reproduce-{paper}", default=False)


for name in PAPERS:
    add_reproduction(name)
