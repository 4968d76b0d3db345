"""What a result means, in the words that the terminal and the report share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mgtkit.detector import Detector, Result

HEADLINES = {
    "human": "no sign of machine writing",
    "machine": "looks machine-generated",
    "mixed": "parts look machine-generated",
    "not_scored": "not scored",
}


def details(row: Result, text: str) -> list[str]:
    lines = [f"{row['reason'][0].upper()}{row['reason'][1:]}."] if row["reason"] else []
    if (p_value := row["p_value"]) is not None:
        chance = (
            f"About 1 human text in {1 / p_value:,.0f} scores"
            if p_value < 0.2
            else "Many human texts score"
        )
        lines.append(f"{chance} this high (p = {p_value:.2g}).")
    if row["verdict"] == "mixed":
        share = sum(stop - start for start, stop in row["spans"]) / len(text)
        lines.append(f"The marked passages are {share:.0%} of the text; their edges are estimates.")
    if row["truncated"]:
        lines.append("This model did not read all of the text.")
    return lines


def tally(verdicts: Mapping[str, int], fpr: float | None) -> str:
    total = sum(verdicts.values())
    scored, flagged = total - verdicts["not_scored"], verdicts["machine"] + verdicts["mixed"]
    line = (
        f"{total:,} text{'s' * (total != 1)}: {flagged:,} flagged, {total - scored:,} not scored."
    )
    if fpr and scored * fpr >= 0.5:
        line += f" If all were human, about {scored * fpr:,.0f} could be flagged by chance."
    return line


def meaning(detector: Detector, fpr: float | None) -> list[str]:
    bound = "This model is not calibrated, so nobody knows how often it flags human writing."
    if fpr and detector.calibration:
        texts = sum(len(each.scores) for each in detector.calibration.bins)
        bound = (
            f"At most {100 * fpr:g}% of human texts get a flag, provided that they are like the "
            f"{texts:,} that this model was calibrated on. Other kinds of writing may be flagged "
            "more often; `mgtkit calibrate` adapts it to yours."
        )
    if detector.system.name == "unified-fast":
        bound += (
            " This model is for sifting corpora; check a flag with `unified` before you use it."
        )
    return [
        "A flag is evidence, never proof. It does not say who wrote a text or how, and no one "
        "should be accused on it alone. Nor does a text without a flag have to be a person's: "
        "edited text, and a short passage in a long one, are often missed.",
        bound,
    ]
