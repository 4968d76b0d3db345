"""The tables in the docs, written from the recorded results: python -m benchmarks.docs"""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import RECORDED, read_results
from benchmarks.speed.report import recorded_markdown
from benchmarks.tables.cells import cells_of
from benchmarks.tables.formats import markdown_grid
from benchmarks.tables.layout import grids_of
from common.errors import MgtkitError
from common.files import write_text

CHECKOUT = Path(__file__).parents[1]
# <!-- recorded: PAPER TABLE... --> or <!-- recorded: speed [PART] -->, up to <!-- end -->
_BLOCK = re.compile(r"(<!-- recorded: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def refreshed_pages(root: Path = CHECKOUT, recorded: Path = RECORDED) -> dict[Path, str]:
    """What each page that holds recorded tables should say."""
    runs = read_results(recorded)

    def block(match: re.Match[str]) -> str:
        subject, *tables = match[2].split()
        if subject == "speed":
            body = recorded_markdown(recorded, *tables)
        else:
            grids = grids_of(subject, cells_of(subject, runs))
            body = "\n\n".join(markdown_grid(grid) for grid in grids if grid.table in tables)
        return f"{match[1]}\n{body}\n\n{match[3]}"

    pages = {
        path: path.read_text("utf-8") for path in (*root.glob("*.md"), *root.glob("docs/*.md"))
    }
    refreshed = {
        path: _BLOCK.sub(block, text) for path, text in pages.items() if _BLOCK.search(text)
    }
    if not refreshed:
        raise MgtkitError("the docs are not here; run this in a checkout of mgtkit")
    return refreshed


def comparisons(root: Path = CHECKOUT, recorded: Path = RECORDED) -> Iterator[str | None]:
    """For each such page: its fault, or None."""
    for path, text in refreshed_pages(root, recorded).items():
        stale = path.read_text("utf-8") != text
        yield f"{path.name} is out of date; run python -m benchmarks.docs" if stale else None


def refresh() -> None:
    for path, text in refreshed_pages().items():
        write_text(path, text)


if __name__ == "__main__":
    refresh()
