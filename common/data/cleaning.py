"""Dropping what is not really a generated text: refusals, chat preambles and copies."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from common.data.corpora import Sample
from common.data.document import HUMAN
from common.text.layout import remove_layout

_REFUSAL = re.compile(
    r"\W*(?:I apologi[sz]e|I'm sorry, but|Sorry, but|As an AI|I (?:cannot|can't|am unable to) "
    r"(?:provide|create|write|generate|fulfill|complete|assist)|Please provide)",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(
    r"\W*(?:(?:Sure|Certainly|Absolutely|Of course|Okay)[,.!] *)?"
    r"(?:Here(?: is| are|['’]s)\b[^\n:]{0,200}|(?:\w+ ){0,3}(?:review|version|abstract|title)"
    r"(?: based on[^\n:]{0,80})?):",
    re.IGNORECASE,
)


def clean(samples: Iterable[Sample], tidy: Callable[[str], str] = remove_layout) -> list[Sample]:
    """Remove junk, and `tidy` the rest. A "machine" text that equals a human one is junk."""
    cleaned = []
    for sample in samples:
        text = sample.text
        if sample.generator != HUMAN and sample.boundary is None:
            if _REFUSAL.match(text):
                continue
            if preamble := _PREAMBLE.match(text):
                text = text[preamble.end() :]
        cleaned.append(replace(sample, text=tidy(text)))
    human = {sample.text for sample in cleaned if sample.generator == HUMAN}
    return [s for s in cleaned if s.text and (s.generator == HUMAN or s.text not in human)]
