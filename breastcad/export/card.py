"""A bundle's card as Markdown, for the app and the docs."""

from typing import Any

from breastcad.evaluation.metrics import Estimate, Metrics
from breastcad.models.bundle import training_command


def card_markdown(card: dict[str, Any], plots: str | None = None) -> str:
    backbones = " and ".join(
        f"`{entry['repo']}` at {entry['size']} px" for entry in card["backbones"]
    )
    lines = [
        f"## {card['name']} (version {card['version']})\n",
        f"**Intended use.** {card['intended_use']} Research use only, not a medical device.\n",
        f"**Backbones**, frozen: {backbones}.\n",
        f"**Command.** `{training_command(card['name'])}`\n",
    ]
    if prevalence := card.get("prevalence"):
        shares = " and ".join(f"{share:.0%} {name}" for name, share in prevalence.items())
        lines.append(
            f"**Prevalence.** The probabilities are calibrated on cases that were {shares}. Where "
            "disease is rarer, as in screening, they run too high.\n"
        )
    lines += ["| Data | Images | Patients or duplicate groups | Credit |", "|---|---|---|---|"]
    for data in card["data"]:
        images = ", ".join(f"{count} {label}" for label, count in data["images"].items())
        lines.append(f"| {data['name']} | {images} | {data['groups']} | {data['credit']} |")
    lines += ["\n**Known failures**\n", *(f"- {failure}" for failure in card["known_failures"]), ""]
    if plots:
        lines.append(f"![Plots for {card['name']}]({plots})\n")
    return "\n".join([*lines, metrics_markdown(card["metrics"])])


def metrics_markdown(metrics: Metrics) -> str:
    lines = []
    for section, rows in metrics.items():
        lines += [f"| {section} | Value (95% interval) | n |", "|---|---|---|"]
        lines += [f"| {name} | {with_interval(row)} | {row['n']} |" for name, row in rows.items()]
        lines.append("")
    return "\n".join(lines)


def with_interval(row: Estimate) -> str:
    interval = "" if row["low"] is None else f" ({row['low']:.3f} to {row['high']:.3f})"
    return f"{row['value']:.3f}{interval}"
