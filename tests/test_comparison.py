from dataclasses import replace

from benchmarks.results import read_results
from benchmarks.unified import __main__ as comparison
from benchmarks.unified.promises import RECORDED_COMPARISON


def test_measuring_one_model_again_replaces_its_rows_and_keeps_the_others(monkeypatch):
    (recorded,) = read_results(RECORDED_COMPARISON)
    own, *stale = (c for c in recorded.measurements if (c.table, c.column) == ("kinds", "unified"))
    fresh = replace(own, value=-1)
    monkeypatch.setattr(comparison, "_of_shipped", lambda name, samples: [fresh])
    cells = list(comparison.remeasured(["unified"], None))
    assert stale
    assert [c for c in cells if c.column == "unified"] == [fresh]
    others = [c for c in recorded.measurements if c.column != "unified"]
    assert [c for c in cells if c.column != "unified"] == others
