"""The bundle that a run continues from, if it has one, and the run's policy for calling cases."""

from typing import Any

from breastcad.calibration.decisions import Decisions
from breastcad.errors import BreastCADError
from breastcad.models import bundle
from breastcad.models.specs import BackboneSpec
from breastcad.training.recipe import Run
from breastcad.training.shipped.decide import Policy


def starting_card(run: Run) -> dict[str, Any]:
    """Empty for a run that starts from the pretrained backbones alone."""
    if not (name := run.settings.get("start_from")):
        return {}
    opened = bundle.open_bundle(name, run.environment.weights)
    card = opened.card
    if opened.folder.resolve() == run.out.resolve():
        raise BreastCADError(f"--out is {opened.title}, which the run starts from; choose another.")

    def members(source: dict[str, Any]) -> list[BackboneSpec]:
        entries = [*source["backbones"], source.get("close_up")]
        return [BackboneSpec.from_dict(entry) for entry in entries if entry]

    if members(card) != members(run.settings) or card["preprocessing"] != run["preprocessing"]:
        raise BreastCADError(
            f"{opened.title} has other backbones or preprocessing than {run.name}, and can't be "
            "continued. To start from the shipped bundle, unset BREASTCAD_WEIGHTS."
        )
    return card


def policy_of(run: Run) -> Policy:
    earlier = starting_card(run)
    return Policy(
        run["benign_worth"],
        run["marked_share"],
        run.settings.get("normal_share") or None,
        Decisions.from_dict(earlier["decisions"]) if earlier else None,
    )
