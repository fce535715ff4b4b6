"""A Reading in words, for the page, the terminal, the PDF and pasting into a report."""

from breastcad.imaging.scan import Kind, Modality, Side
from breastcad.reading.headline import CONSPICUOUS
from breastcad.reading.record import Mark
from breastcad.reading.result import NOTICE, Picture, Reading

_SIDES = {Side.LEFT: "left breast", Side.RIGHT: "right breast"}
_MODALITIES = {Modality.ULTRASOUND: "Ultrasound", Modality.CESM: "CESM"}


def percent(probability: float) -> str:
    """Never 0% or 100%: no model earns those."""
    return (
        "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"
    )


def heading(reading: Reading) -> str:
    modality = _MODALITIES[reading.modality] if reading.modality else ""
    return ", ".join(filter(None, (modality, reading.side and _SIDES[reading.side])))


def caption(picture: Picture) -> str:
    frame = f"frame {picture.scan.frame}" if picture.scan.frame else None
    kind = None if picture.kind is Kind.ULTRASOUND else picture.kind
    return " · ".join(filter(None, (picture.view, kind, picture.scan.name, frame)))


def class_probabilities(reading: Reading) -> dict[str, float]:
    """The probabilities under the names that a radiologist would give them."""
    if not (given := reading.probabilities):
        return {}
    abnormal, malignant = given["abnormal"], given["malignant"]
    if reading.modality is Modality.ULTRASOUND:
        return {"Normal": 1 - abnormal, "Benign": abnormal - malignant, "Malignant": malignant}
    recombined = reading.pictures[0].kind is Kind.RECOMBINED
    return {"Enhancing finding" if recombined else "Abnormal": abnormal, "Malignant": malignant}


def findings(reading: Reading) -> list[str]:
    lines = [_mark(reading, number, mark) for number, mark in enumerate(reading.marks, 1)]
    terms = dict(reading.descriptors)
    category = terms.pop("category", None)
    if terms:
        lines.append("; ".join(f"{name}: {term}" for name, term in terms.items()).capitalize())
    return [*lines, f"Suggested BI-RADS category: {category}"] if category else lines


def opinions(reading: Reading) -> list[str]:
    if not (opinion := reading.opinion):
        return []
    verdict = {True: " The model agrees.", False: " The model disagrees.", None: ""}[opinion.agrees]
    final = f" Final: BI-RADS {opinion.final}." if opinion.final else ""
    lines = [f"Reader's first opinion: BI-RADS {opinion.first}.{verdict}{final}"]
    if opinion.combined is not None:
        lines.append(f"Reader and model together: {percent(opinion.combined)} malignant.")
    return [*lines, opinion.note] if opinion.note else lines


def report_text(reading: Reading) -> str:
    lines = [f"{reading.case} ({heading(reading)})" if reading.modality else reading.case]
    lines.append(reading.summary)
    if reading.uncertainty:
        shares = ", ".join(f"{k} {percent(p)}" for k, p in class_probabilities(reading).items())
        threshold = percent(reading.thresholds[reading.operating_point])
        lines.append(
            f"{shares} (uncertainty ±{100 * reading.uncertainty['malignant']:.1f} points; "
            f"{reading.operating_point} threshold {threshold})."
        )
    lines += [*findings(reading), *opinions(reading)]
    lines += [f"Note: {warning}" for warning in reading.warnings]
    lines.append(f"BreastCAD{f', model {reading.model}' if reading.model else ''}. {NOTICE}.")
    return "\n".join(lines)


def _mark(reading: Reading, number: int, mark: Mark) -> str:
    picture = next(picture for picture in reading.pictures if picture.scan.name == mark.file)
    where = f" on {picture.view or mark.file}" if picture.view or len(reading.pictures) > 1 else ""
    if reading.probabilities is None:
        return f"Mark {number}{where}: {CONSPICUOUS}"
    x0, y0, x1, y1 = mark.box
    size = (
        "{:.0f} × {:.0f} mm".format(*mark.size_mm) if mark.size_mm else f"{x1 - x0} × {y1 - y0} px"
    )
    return f"Mark {number}{where}: {size}"
