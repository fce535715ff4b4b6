"""Write a trained model as a bundle, and the bundles' cards as one page."""

import hashlib
import io
import json
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
import torch
from matplotlib.figure import Figure
from safetensors.torch import save

from breastcad.errors import BreastCADError
from breastcad.evaluation.card import card_markdown, metrics_markdown
from breastcad.models import adapters, bundle
from breastcad.models.specs import BackboneSpec
from breastcad.training.datasets.sample import Sample
from breastcad.training.recipe import CHECKPOINTS, Run
from breastcad.training.shipped.start import starting_card

CREDITS = {
    "BUS-BRA": "Gómez-Flores, Gregorio-Calas and Pereira, Med Phys 51(4), 2024; CC BY 4.0",
    "BUSI": "Al-Dhabyani, Gomaa, Khaled and Fahmy, Data in Brief 28, 2020; duplicates listed by "
    "Pawłowska, Karwat and Żołek, Data in Brief 48, 2023; curated subset by Aumente-Maestro, "
    "Díez and Remeseiro",
    "BrEaST": "Pawłowska et al., Sci Data 11:148, 2024; CC BY 4.0",
    "BUS-UCLM": "Vallez et al., Sci Data, 2025, doi:10.1038/s41597-025-04562-3; CC BY 4.0",
    "CDD-CESM": "Khaled et al., Sci Data 9:122, 2022; CC BY 4.0",
    "DMID": "Oza et al., figshare, doi:10.6084/m9.figshare.24522883; CC BY 4.0",
    "HC18": "van den Heuvel et al., Zenodo 1327317; CC BY 4.0",
    "Carotid": "Momot, Mendeley Data, doi:10.17632/d4xt63mgjm.1; CC BY 4.0",
    "Chest X-ray": "Hannover Medical School, doi:10.25835/0090041; CC BY 3.0",
}
_TEXT_COLUMNS = dict.fromkeys(("name", "group", "birads", "category"), str)


def check_destination(run: Run) -> None:
    card = run.out / bundle.CARD
    if run.quick and card.exists() and not json.loads(card.read_text("utf-8")).get("quick"):
        raise BreastCADError(f"{run.out} holds a fully trained bundle; give --quick another --out.")


def read_predictions(source: Any) -> pd.DataFrame:
    return pd.read_csv(source, dtype=_TEXT_COLUMNS)


def as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """The table as it reads back from its file, so that the card can be recomputed exactly."""
    return read_predictions(io.StringIO(_csv(table)))


def write_model(
    run: Run,
    samples: Sequence[Sample],
    tensors: dict[str, torch.Tensor],
    table: pd.DataFrame,
    candidates: pd.DataFrame,
    figure: Figure,
    details: dict[str, Any],
) -> None:
    """Write a bundle that finds lesions, and drop the checkpoints that led to it."""
    if int(os.environ.get("RANK", "0")):
        return  # every process has the same model
    recipe = {"recipe": run.name, "preprocessing": run["preprocessing"], "folds": run["folds"]}
    if run["close_up"]:
        tuned = bool(adapters.among(tensors, adapters.CLOSE_UP))
        recipe["close_up"] = BackboneSpec.from_dict(run["close_up"]).to_dict() | {"tuned": tuned}
    if adapters.among(tensors, adapters.WHOLE_IMAGE):
        first, *rest = (BackboneSpec.from_dict(entry).to_dict() for entry in run["backbones"])
        recipe["backbones"] = [first | {"tuned": True}, *rest]
    if earlier := starting_card(run):
        recipe["continued_from"] = f"{earlier['name']} {earlier['version']}"
        recipe |= {"examples": earlier["examples"], "data": _data_used(samples) + earlier["data"]}
    (run.out / bundle.CANDIDATES).write_text(_csv(candidates), encoding="utf-8")
    write_bundle(run, samples, tensors, table, figure, recipe | details)
    shutil.rmtree(run.out / CHECKPOINTS, ignore_errors=True)


def write_bundle(
    run: Run,
    samples: Sequence[Sample],
    tensors: dict[str, torch.Tensor],
    table: pd.DataFrame,
    figure: Figure,
    details: dict[str, Any],
) -> None:
    weights = save({name: value.detach().half().contiguous() for name, value in tensors.items()})
    fitted = json.dumps(details.get("decisions")).encode()
    card = {
        "format": bundle.FORMAT,
        "name": run["bundle"],
        "version": hashlib.sha256(weights + fitted).hexdigest()[:8],
        "sha256": hashlib.sha256(weights).hexdigest(),
        "quick": run.quick,
        **run["card"],
        "backbones": [BackboneSpec.from_dict(entry).to_dict() for entry in run["backbones"]],
        "data": _data_used(samples),
        "examples": run["examples"],
        **details,
    }
    # The card goes last: a run that dies here leaves no bundle, rather than a mixed one.
    (run.out / bundle.CARD).unlink(missing_ok=True)
    (run.out / bundle.WEIGHTS).write_bytes(weights)
    (run.out / bundle.PREDICTIONS).write_text(_csv(table), encoding="utf-8")
    figure.savefig(run.out / bundle.FIGURES, dpi=90)
    run.write_json("metrics.json", card["metrics"])
    run.write_json(bundle.CARD, card)
    print(metrics_markdown(card["metrics"]))
    if run.quick:
        print(f"Wrote {run.out}. It is a --quick bundle, which the app refuses.")
    elif run.out.resolve() != bundle.SHIPPED / run["bundle"]:
        print(f"Wrote {run.out}. To use it, set BREASTCAD_WEIGHTS to that folder.")


def results_page() -> str:
    parts = [
        "# Results and model cards\n\n"
        "`python -m training results > docs/results.md` writes this page from the bundles' cards. "
        "Every figure is ours and out of fold, with a 95% interval;\n"
        "[evaluation.md](evaluation.md) gives the method.\n"
    ]
    for name in bundle.NAMES:
        if name != bundle.LOW_ENERGY:
            card = json.loads((bundle.SHIPPED / name / bundle.CARD).read_text("utf-8"))
            parts.append(card_markdown(card, f"../weights/{name}/{bundle.FIGURES}", command=True))
    return "\n".join(parts)


def _data_used(samples: Sequence[Sample]) -> list[dict[str, Any]]:
    return [
        {
            "name": source,
            "credit": CREDITS.get(source, "The site's own cases"),
            "images": dict(sorted(Counter(s.label for s in samples if s.source == source).items())),
            "groups": len({s.group for s in samples if s.source == source}),
        }
        for source in dict.fromkeys(sample.source for sample in samples)
    ]


def _csv(table: pd.DataFrame) -> str:
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
