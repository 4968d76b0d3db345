"""The six output formats."""

import csv
import io
import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tabulate import tabulate

from benchmarks.reported import PAPERS
from benchmarks.results import Results
from benchmarks.tables.cells import cells_of
from benchmarks.tables.layout import Grid, grids_of

LEGEND = {
    "reproduced": "the paper's method and models, on official data that passed its check",
    "replayed": "our thresholds, votes and metrics over the authors' published outputs",
    "stand-in": "our run with smaller models or other data; not comparable with the reported value",
    "measured": "our own detectors and their controls, which no paper reports",
    "quoted": "ranks and rivals' scores, which nobody can rerun",
    "not-run": "not measured; its note says what it needs",
}
_MARKDOWN_SPECIAL = re.compile(r"[\\|*_`<\[]")
_LATEX_SPECIAL = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$", "±": r"$\pm$"}
    | {"[": "{[}", "]": "{]}"}
)


def _drawn(grid: Grid, style: str, escape: Callable[[str], str] = str) -> tuple[str, list[str]]:
    """The table and its notes."""
    header, *rows = ([*map(escape, row)] for row in (grid.header, *grid.rows))
    notes = [escape(f"[{number}] {note}") for number, note in enumerate(grid.notes, 1)]
    return tabulate(rows, header, style, disable_numparse=True), notes


def _text_grid(grid: Grid) -> str:
    table, notes = _drawn(grid, "simple")
    return "\n".join([grid.title, table, *notes])


def markdown_grid(grid: Grid) -> str:
    table, notes = _drawn(grid, "github", lambda text: _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text))
    listed = "\n".join(f"- {note}" for note in notes)
    return "\n\n".join(filter(None, (f"**{grid.title}**", table, listed)))


def _latex_grid(grid: Grid) -> str:
    table, notes = _drawn(grid, "latex_raw", lambda text: text.translate(_LATEX_SPECIAL))
    caption = r"\caption{" + " ".join([grid.title.translate(_LATEX_SPECIAL) + ".", *notes]) + "}"
    return "\n".join([r"\begin{table}", r"\centering\small", table, caption, r"\end{table}"])


def _document(
    heading: str, draw: Callable[[Grid], str], legend: str
) -> Callable[[Sequence[str], Sequence[Results]], str]:
    def render(papers: Sequence[str], runs: Sequence[Results]) -> str:
        parts = []
        for paper in papers:
            parts.append(heading % PAPERS[paper]["title"])
            parts += map(draw, grids_of(paper, cells_of(paper, runs)))
        return "\n\n".join([*parts, "\n".join(legend.format(*item) for item in LEGEND.items())])

    return render


def _records(papers: Iterable[str], runs: Sequence[Results]) -> list[dict[str, object]]:
    return [cell.record() for paper in papers for cell in cells_of(paper, runs)]


def _csv(papers: Sequence[str], runs: Sequence[Results]) -> str:
    records, output = _records(papers, runs), io.StringIO()
    writer = csv.DictWriter(output, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _csv_field(value) for name, value in r.items()} for r in records)
    return output.getvalue().rstrip("\n")


def _csv_field(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value)
    # Rows may be named after users' data, which a spreadsheet must not run as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value


def _html(papers: Sequence[str], runs: Sequence[Results]) -> str:
    from jinja2 import Template

    def figures(paper: str) -> list[tuple[str, str]]:
        return [
            (
                b64encode((run.folder / name).read_bytes()).decode(),
                f"{caption} Profile: {run.profile}.",
            )
            for run in runs
            if run.paper == paper
            for name, caption in run.figures.items()
        ]

    sections = [(p, PAPERS[p]["title"], grids_of(p, cells_of(p, runs)), figures(p)) for p in papers]
    template = Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
    page: str = template.render(sections=sections, legend=LEGEND)
    return page


FORMATS: dict[str, Callable[[Sequence[str], Sequence[Results]], str]] = {
    "text": _document("== %s ==", _text_grid, "{}: {}"),
    "markdown": _document("## %s", markdown_grid, "- `{}`: {}"),
    "latex": _document(r"\clearpage\section*{%s}", _latex_grid, "% {}: {}"),
    "csv": _csv,
    "json": lambda papers, runs: json.dumps(_records(papers, runs), indent=1),
    "html": _html,
}
