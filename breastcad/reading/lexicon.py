"""The report's fields and their words, as the BI-RADS lexicon has them."""

from collections.abc import Mapping

from breastcad.imaging.kinds import Modality

FREE_TEXT: tuple[str, ...] = ()
DENSITIES = ("A", "B", "C", "D")
_SIDE: dict[str, tuple[str, ...]] = {"side": ("left", "right")}

CASE_FIELDS: dict[Modality, dict[str, tuple[str, ...]]] = {
    Modality.ULTRASOUND: _SIDE,
    Modality.CESM: _SIDE
    | {"density": DENSITIES, "background enhancement": ("minimal", "mild", "moderate", "marked")},
}
FINDING_FIELDS = {
    Modality.ULTRASOUND: {
        "clock position": tuple(f"{hour} o'clock" for hour in range(1, 13)),
        "distance from the nipple": FREE_TEXT,
        "size": FREE_TEXT,
        "shape": ("oval", "round", "irregular"),
        "orientation": ("parallel", "not parallel"),
        "margin": (
            "circumscribed", "not circumscribed", "indistinct", "angular", "microlobulated",
            "spiculated",
        ),
        "echo pattern": (
            "anechoic", "hyperechoic", "complex cystic and solid", "hypoechoic", "isoechoic",
            "heterogeneous",
        ),
        "posterior features": ("none", "enhancement", "shadowing", "combined pattern"),
    },
    Modality.CESM: {
        "type": ("mass", "non-mass enhancement", "enhancing asymmetry"),
        "conspicuity": ("low", "moderate", "high"),
        "location": (
            "upper outer quadrant", "upper inner quadrant", "lower outer quadrant",
            "lower inner quadrant", "retroareolar", "central", "axillary tail",
        ),
        "size": FREE_TEXT,
    },
}  # fmt: skip

ASSESSMENTS = {
    "0": "incomplete",
    "1": "negative",
    "2": "benign",
    "3": "probably benign",
    "4": "suspicious",
    "4a": "low suspicion for malignancy",
    "4b": "moderate suspicion for malignancy",
    "4c": "high suspicion for malignancy",
    "5": "highly suggestive of malignancy",
    "6": "known biopsy-proven malignancy",
}
RECOMMENDATIONS = {  # by a category's digit
    "0": "Additional imaging, or comparison with earlier studies.",
    "1": "Routine screening.",
    "2": "Routine screening.",
    "3": "Short-interval follow-up, at six months.",
    "4": "Tissue diagnosis.",
    "5": "Tissue diagnosis.",
    "6": "Surgical excision when clinically appropriate.",
}

_SUSPICIOUS = {
    "shape": {"irregular"},
    "orientation": {"not parallel"},
    "margin": set(FINDING_FIELDS[Modality.ULTRASOUND]["margin"]) - {"circumscribed"},
    "echo pattern": {"complex cystic and solid", "heterogeneous"},
    "posterior features": {"shadowing", "combined pattern"},
    "conspicuity": {"high"},
}
# The heads learnt BrEaST's spellings.
_SPELLINGS = {
    "no": "none",
    "combined": "combined pattern",
    "complex cystic/solid": "complex cystic and solid",
}


def lexicon_word(term: str) -> str:
    return _SPELLINGS.get(term, term)


def any_suspicious(terms: Mapping[str, str]) -> bool:
    """Whether a term rules out calling the finding probably benign."""
    return any(term in _SUSPICIOUS.get(name, ()) for name, term in terms.items())
