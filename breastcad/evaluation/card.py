"""A bundle's card as Markdown, for the app and the docs."""

from breastcad.models.bundles.bundle import training_command
from breastcad.models.bundles.card import Card, Estimate, Member, Metrics, PaperMember


def card_markdown(card: Card, plots: str | None = None, command: bool = False) -> str:
    members = [_member(entry, "the whole image") for entry in card.backbones]
    if close_up := card.close_up:
        members.append(_member(close_up, "a close-up of the finding"))
    if card.cnn:
        members.append(_member(card.cnn, "a close-up in true proportions"))
    members += map(_paper_member, card.classifier.members if card.classifier else ())
    lines = [
        f"## {card.name} (version {card.version})\n",
        f"**Intended use.** {card.intended_use} Research use only, not a medical device.\n",
        f"**Backbones.** {'; '.join(members)}.\n",
    ]
    if earlier := card.continued_from:
        lines.append(f"**Continued from** {earlier}. The figures are for the first set below.\n")
    if card.tested_folds not in (0, card.folds):
        lines.append(
            f"**Folds.** The figures and the calibration come from the first {card.tested_folds}"
            f" of {card.folds} folds. A set that was left out is scored whole.\n"
        )
    if command:
        lines.append(f"**Command.** `{training_command(card.name, card.recipe)}`\n")
    if prevalence := card.prevalence:
        shares = " and ".join(f"{share:.0%} {name}" for name, share in prevalence.items())
        lines.append(
            f"**Prevalence.** The probabilities are calibrated on cases that were {shares}. Where "
            "disease is rarer, as in screening, they run too high.\n"
        )
    lines += ["| Data | Images | Patients or duplicate groups | Credit |", "|---|---|---|---|"]
    for data in card.data:
        images = ", ".join(f"{count} {label}" for label, count in data.images.items())
        lines.append(f"| {data.name} | {images} | {data.groups} | {data.credit} |")
    lines += ["\n**Known failures**\n", *(f"- {failure}" for failure in card.known_failures), ""]
    if plots:
        lines.append(f"![Plots for {card.name}]({plots})\n")
    return "\n".join([*lines, metrics_markdown(card.metrics)])


def _member(entry: Member, reads: str) -> str:
    state = "tuned with low-rank adapters" if entry.tuned else "frozen"
    return f"`{entry.repo}`, {state}, on {reads} at {entry.size} px"


def _paper_member(entry: PaperMember) -> str:
    states = {0: "frozen", -1: "tuned throughout"}
    state = states.get(entry.tune, f"with its last {entry.tune} layers tuned")
    role = "" if entry.network.startswith(entry.role) else f" for the paper's {entry.role}"
    return f"`{entry.network}`{role}, {state}, at {entry.size} px"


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
