import sys
from pathlib import Path

# `python -m` looks in the working folder first, where another `common` may lie.
sys.path.insert(0, str(Path(__file__).parents[1]))

from mgtkit.cli import main

main()
