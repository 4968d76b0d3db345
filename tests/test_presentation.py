"""What people see: the terminal's lines, and the report in a real browser."""

import io
import shutil
import sys

from playwright.sync_api import sync_playwright

import mgtkit
from common.progress import progress
from mgtkit.presentation import terminal
from tests.conftest import unavailable
from tests.support import cli, prose, write_jsonl

MARKUP = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"


def test_the_terminal_explains_each_verdict(screener, tmp_path, capsys):
    texts = [prose(0, 9000), f"{prose(0, 9001, 100)} {prose(1, 1, 100)}", "Too short."]
    rows = [{"id": f"\x1b[2J{index}", "text": text} for index, text in enumerate(texts)]
    cli("detect", write_jsonl(tmp_path / "in.jsonl", rows), "--model", screener, "--format", "text")
    shown = " ".join(capsys.readouterr().out.split())
    for expected in (
        "0: no sign of machine writing",
        "1: parts look machine-generated",
        "2: not scored It has 2 words",
        "3 texts: 1 flagged, 1 not scored",
        "evidence, never proof",
        "At most 1% of human texts",
    ):
        assert expected in shown
    assert "\x1b" not in shown


def test_the_report_marks_the_passages_and_runs_nothing(screener, tmp_path):
    if not (browser := next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)):
        unavailable("neither chromium nor google-chrome is on PATH")
    text = f"🙂 {prose(0, 9000, 150)} {MARKUP}\n\n{prose(1, 1, 100)}"
    rows = [{"id": MARKUP, "text": text}, {"id": "plain", "text": prose(0, 9001)}]
    report = tmp_path / "report.html"
    cli("detect", write_jsonl(tmp_path / "in.jsonl", rows), "--model", screener, "--report", report)
    spans = mgtkit.load(screener).detect(text)[0]["spans"]
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=browser).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 380, "height": 700})
        page.goto(report.as_uri())
        assert (page.title(), requests) == ("mgtkit report", [report.as_uri()])
        assert page.locator("h2").all_text_contents() == [MARKUP, "plain"]
        assert page.locator(".text").first.text_content() == text
        assert page.locator("mark").all_text_contents() == [text[a:b] for a, b in spans] != []
        assert page.get_by_text("evidence, never proof").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_in_a_terminal_a_row_starts_its_own_line_under_a_progress_bar(monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return True

    screen = Screen()
    monkeypatch.setattr(sys, "stdout", screen)
    monkeypatch.setattr(sys, "stderr", screen)
    with progress("scoring", 1, "text") as bar:
        bar.refresh()
        terminal.show_json({"id": 1})
    assert '\r{"id": 1}\n' in screen.getvalue()
