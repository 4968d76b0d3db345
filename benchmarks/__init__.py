"""Which runs fill which cell; reported and recorded numbers; tables, regression and speed."""

import sys
from pathlib import Path

# `python -m` looks in the working folder first, where another `common` may lie.
if sys.argv[:1] == ["-m"]:
    sys.path.insert(0, str(Path(__file__).parents[1]))
