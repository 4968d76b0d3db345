"""Regenerate the machine half of the `builtin` sample: python -m benchmarks.generate_builtin"""

from collections.abc import Iterator
from itertools import product

from common.data.builtin import GENERATED
from common.io.jsonl import write_rows
from common.lm.generating import continued

GENERATORS = (
    "HuggingFaceTB/SmolLM2-135M",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "openai-community/gpt2",
    "distilbert/distilgpt2",
)
SUBJECTS = ("Police in", "Farmers near", "The council of", "Doctors in", "A court in", "Unions in")
PLACES = ("Perth", "Jakarta", "Adelaide", "London", "Darwin")
NEW_TOKENS = 80


def generate(name: str) -> Iterator[dict[str, str]]:
    openings = [" ".join(words) for words in product(SUBJECTS, PLACES)]
    for text in continued(name, openings, NEW_TOKENS, top_k=40):
        yield {"model": name.partition("/")[2], "text": text}


if __name__ == "__main__":
    write_rows(GENERATED, (row for name in GENERATORS for row in generate(name)))
