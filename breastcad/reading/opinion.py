"""Set the reader's own BI-RADS category beside the model's reading."""

from dataclasses import replace

from breastcad.calibration.decisions import COMBINABLE, parse_category, reader_terms
from breastcad.imaging.scan import Modality
from breastcad.models import bundle
from breastcad.reading.result import Opinion, Reading

ENRICHED = (
    "A retrospective estimate from biopsy-enriched cohorts (6% of BUS-BRA's category 3 is "
    "malignant, against at most 2% in practice), so it runs high."
)
NEVER_DOWNGRADE = "A category 4c or 5 needs a biopsy whatever the model says."


def with_opinion(reading: Reading, first: str, final: str | None = None) -> Reading:
    first, final = parse_category(first), parse_category(final) if final else None
    notes, combined = [], None
    if reading.modality is Modality.ULTRASOUND and reading.model_malignant is not None:
        from breastcad.reading.loaded import load_model

        decisions = load_model(bundle.ULTRASOUND).decisions
        if first in COMBINABLE and decisions and decisions.with_reader:
            terms = reader_terms(reading.model_malignant, first)
            combined = round(float(decisions.with_reader(terms)), 4)
            notes.append(ENRICHED)
        else:
            notes.append("The combined estimate is for categories 2 to 5.")
    descriptors = reading.descriptors
    if first in ("4c", "5"):
        notes.insert(0, NEVER_DOWNGRADE)
        if descriptors.get("category", first) < first[0]:
            descriptors = {name: term for name, term in descriptors.items() if name != "category"}
    comparable = reading.suspicious is not None and first != "0"
    agrees = (first >= "4") == reading.suspicious if comparable else None
    opinion = Opinion(first, final, agrees, combined, " ".join(notes))
    return replace(reading, opinion=opinion, descriptors=descriptors)
