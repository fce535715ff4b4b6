"""Which bundles there are, and which of them reads each kind of image."""

import contextlib
from collections.abc import Collection

from breastcad.errors import ModelError, RefusedError
from breastcad.imaging.kinds import Kind, Modality
from breastcad.models.bundles import bundle
from breastcad.models.bundles.bundle import Bundle
from breastcad.models.encoders.specs import CHECKPOINTS, SHARED
from breastcad.one_at_a_time import one_at_a_time
from breastcad.settings import Settings


def available(settings: Settings) -> list[Bundle]:
    """Every fit bundle that reads images: the shipped names first, then the user's others."""
    folders = [each for root in settings.weights for each in (root, *sorted(root.glob("*/")))]
    found: dict[str, Bundle] = {}
    for name in (*bundle.NAMES, *(str(each.absolute()) for each in folders)):
        with contextlib.suppress(ModelError):
            # Opened again by its own name, which is all that a menu keeps.
            own = name if name in bundle.NAMES else bundle.open_bundle(name, settings.weights).name
            found.setdefault(own, bundle.open_bundle(own, settings.weights))
    return [each for each in found.values() if each.kind]


def chosen(settings: Settings) -> dict[Modality, tuple[str, Bundle]]:
    """The models that the user asked for, each as it was given. The first of a modality counts."""
    models: dict[Modality, tuple[str, Bundle]] = {}
    for given in settings.model:
        opened = bundle.open_bundle(given, settings.weights)
        if opened.kind is None:
            raise ModelError(f"{opened.name} checks what an image is, and gives no reading.")
        models.setdefault(opened.kind.modality, (given, opened))
    return models


def model_for(kinds: Collection[Kind], settings: Settings) -> tuple[str, Kind]:
    """The model that reads one case's images, and the kind among them that it reads."""
    best = Kind.RECOMBINED if Kind.RECOMBINED in kinds else next(iter(kinds))
    if not (choice := chosen(settings).get(best.modality)):
        return default_for(best, settings), best
    given, opened = choice
    if opened.kind is None or opened.kind not in kinds:
        raise RefusedError(
            f"The model {opened.name} reads {opened.kind} images, and there is none here. Add "
            "them, or choose another model."
        )
    return given, opened.kind


def default_for(kind: Kind, settings: Settings) -> str:
    """A bundle in the user's own folders comes before any that is shipped."""
    for name in kind.traits.bundles:
        folder = bundle.find_bundle(name, settings.weights)
        if folder and folder.parent != bundle.SHIPPED:
            return name
    return kind.traits.bundles[0]


def in_use(settings: Settings) -> list[Bundle]:
    """Every fit bundle that a reading may depend on."""
    bundles = [opened for _, opened in chosen(settings).values()]
    for name in (bundle.GUARD, *(default_for(kind, settings) for kind in Kind)):
        with contextlib.suppress(ModelError):
            bundles.append(bundle.open_bundle(name, settings.weights))
    return bundles


def fetch_backbones(opened: Bundle, settings: Settings) -> None:
    """Download those that are pinned, which takes neither torch nor the models' lock."""
    card = opened.card
    names = [member.name for member in (*card.backbones, card.close_up, card.cnn) if member]
    names += [member.network for member in card.classifier.members] if card.classifier else []
    for name in (name for name in names if name in CHECKPOINTS and name != SHARED):
        with one_at_a_time("download of", name):
            CHECKPOINTS[name].fetch(settings.backbones)
