"""Cases to click on: real ones that were kept out of training, or else phantoms."""

import functools
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from breastcad.errors import BreastCADError
from breastcad.imaging.data_folder import data_images, images_under
from breastcad.imaging.phantoms import cesm_phantom, save_phantom, ultrasound_phantom
from breastcad.imaging.scan import Kind, Modality, View
from breastcad.models import bundle
from breastcad.ui import scratch

Example = Callable[[], list[Path]]  # writes fresh copies, as uploads expire

FOLDER = Path("examples")  # beside app.py, as on a Space
CREDITS = "CREDITS.md"
_BUNDLES = {
    Modality.ULTRASOUND: (bundle.ULTRASOUND,),
    Modality.CESM: (bundle.RECOMBINED, bundle.LOW_ENERGY_MARKS),
}
_LICENCE = "CC BY 4.0"


def examples_for(modality: Modality) -> dict[str, Example]:
    images = data_images() or images_under(str(FOLDER))
    real: dict[str, Example] = {
        example["title"]: functools.partial(_copies, paths)
        for example, paths in _listed(modality, images)
    }
    return real or _phantoms(modality)


def example_credits() -> str:
    path = FOLDER / CREDITS
    return path.read_text("utf-8") if path.is_file() else ""


def copy_examples(data: Path, out: Path) -> int:
    """Copy the examples whose data set is under CC BY, and write their credits beside them."""
    images = images_under(str(data))
    chosen = [
        (example, paths)
        for modality in Modality
        for example, paths in _listed(modality, images)
        if example["credit"].endswith(_LICENCE)
    ]
    if not chosen:
        raise BreastCADError(f"Found no example case of BrEaST or CDD-CESM under {data}.")
    out.mkdir(parents=True, exist_ok=True)
    lines = [
        "## Example images\n",
        f"Copied unchanged, under [{_LICENCE}](https://creativecommons.org/licenses/by/4.0/).\n",
    ]
    for example, paths in chosen:
        for path in paths:
            shutil.copyfile(path, out / path.name)
        names = ", ".join(f"`{path.name}`" for path in paths)
        lines.append(f"- {example['title']}: {names}. {example['source']}: {example['credit']}.")
    (out / CREDITS).write_text("\n".join(lines) + "\n", "utf-8")
    return len(chosen)


def _listed(modality: Modality, images: dict[str, Path]) -> list[tuple[dict[str, Any], list[Path]]]:
    listed = []
    for folder in filter(None, map(bundle.find_bundle, _BUNDLES[modality])):
        card = json.loads((folder / bundle.CARD).read_text("utf-8"))
        credits = {data["name"]: data["credit"] for data in card["data"]}
        listed += [
            (
                example | {"credit": credits.get(example["source"], "")},
                [images[n] for n in example["images"]],
            )
            for example in card["examples"]
            if images.keys() >= set(example["images"])
        ]
    return listed


def _copies(paths: list[Path]) -> list[Path]:
    folder = scratch.new_folder()
    return [Path(shutil.copyfile(path, folder / path.name)) for path in paths]


def _phantoms(modality: Modality) -> dict[str, Example]:
    def ultrasound(irregular: bool) -> list[Path]:
        path = scratch.new_folder() / "phantom.png"
        return [save_phantom(ultrasound_phantom(irregular), path, Kind.ULTRASOUND)]

    def cesm(kind: Kind) -> list[Path]:
        folder = scratch.new_folder()
        return [
            save_phantom(cesm_phantom(kind, v), folder / f"phantom_L_{v}.png", kind) for v in View
        ]

    if modality is Modality.ULTRASOUND:
        return {
            "Phantom: oval mass": functools.partial(ultrasound, False),
            "Phantom: irregular mass": functools.partial(ultrasound, True),
        }
    kinds = (Kind.RECOMBINED, Kind.LOW_ENERGY)
    return {f"Phantom: {kind}": functools.partial(cesm, kind) for kind in kinds}
