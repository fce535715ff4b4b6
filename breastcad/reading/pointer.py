"""Read the lesion that the reader points at, from the features that a reading kept."""

from dataclasses import replace

from breastcad.errors import RefusedError
from breastcad.explainability.regions import region_at
from breastcad.imaging.scan import Kind
from breastcad.reading import assemble
from breastcad.reading.cesm import NOT_EXCLUDED, judge_breast
from breastcad.reading.loaded import load_model
from breastcad.reading.result import Reading
from breastcad.reading.ultrasound import FEW_NORMALS, judge_lesion

_NOTHING_THERE = "The model sees no lesion where you pointed, so its low score is no reassurance."


def point_at(reading: Reading, file: str, box: tuple[float, float, float, float]) -> Reading:
    """`reading` is the model's own; `box` is in the original's pixels, of no size for a click."""
    shown = next((p for p in reading.pictures if p.scan.name == file), None)
    if shown is None or reading.probabilities is None:
        raise RefusedError("Pointing needs a reading with a probability, and one of its images.")
    if shown.located is None:
        raise RefusedError("Point on the recombined image: the model reads that one.")
    (u0, v0), (u1, v1) = (shown.framing.point_to_square(*box[i : i + 2]) for i in (0, 2))
    (u0, u1), (v0, v1) = sorted((u0, u1)), sorted((v0, v1))
    if u1 < 0 or v1 < 0 or u0 > 1 or v0 > 1:
        raise RefusedError("That spot is outside the part of the image that the model reads.")
    region = region_at(shown.located.logits.numpy(), (u0, v0, u1, v1))

    model = load_model(reading.model.split()[0])
    kept = [w for w in reading.warnings if w not in (assemble.TOO_CLOSE, NOT_EXCLUDED, FEW_NORMALS)]
    note = f"This reads the spot that you pointed at, in {file} alone."
    cautioned = any(assemble.UNTRAINED in warning for warning in kept)
    blank = replace(reading, warnings=(note, *kept), defer=cautioned, descriptors={}, opinion=None)
    if shown.kind is Kind.ULTRASOUND:
        pointed = judge_lesion(blank, model, [(shown, [region])], heatmaps=True, always_mark=True)
        pictures = [
            pointed.pictures[0] if p is shown else replace(p, marks=(), heat=None)
            for p in reading.pictures
        ]
        pointed = assemble.with_pictures(pointed, pictures)
    else:
        pointed = judge_breast(blank, model, heatmaps=True, pointed=(shown, region))
    if pointed.finding:
        return pointed
    return replace(pointed, defer=True, warnings=(*pointed.warnings, _NOTHING_THERE))
