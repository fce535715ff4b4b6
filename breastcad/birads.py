"""BI-RADS: its categories, their bands of probability, and its lexicon."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping

from breastcad.errors import BreastCADError

EDITION = "ACR BI-RADS Atlas, 5th edition (2013), and its supplement on CEM (2022)"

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
CATEGORIES = tuple(ASSESSMENTS)
COMBINABLE = ("2", "3", "4", "4a", "4b", "4c", "5")  # with the model's score, in one estimate
DECISIVE = ("1", "2", "3", "4a", "4b", "4c", "5")  # a study's; 0, 4 and 6 leave the question open
NEEDS_BIOPSY = ("4b", "4c", "5", "6")  # against these, the model never suggests less
# A reader's category as a score. 0 states no opinion, and 6 knows the answer.
CATEGORY_ORDER = {"1": 1, "2": 2, "3": 3, "4a": 4, "4": 4.2, "4b": 4.3, "4c": 4.6, "5": 5}
_MOST_PRESSING_LAST = "1236045"  # the atlas's order for an overall assessment

# The bands of probability, which are the one scale that a reading is told on.
BAND_LIMITS = (0.02, 0.10, 0.50, 0.95)  # each is in the band below it, but for 95%
BAND_CATEGORIES = ("3", "4a", "4b", "4c", "5")
BAND_RANGES = (
    "up to 2%",
    "over 2%, up to 10%",
    "over 10%, up to 50%",
    "over 50%, under 95%",
    "95% or more",
)
# The lowest and highest band that a reader's category allows.
_SPANS = {"1": (0, 0), "2": (0, 0), "4": (1, 3), "6": (4, 4)}
_SPANS |= {category: (band, band) for band, category in enumerate(BAND_CATEGORIES)}

Fields = dict[str, tuple[str, ...]]  # each field's terms; none where it takes free text
DENSITIES = {
    "A": "almost entirely fatty",
    "B": "scattered areas of fibroglandular density",
    "C": "heterogeneously dense",
    "D": "extremely dense",
}
_NODES = ("normal", "abnormal axillary", "abnormal intramammary", "not seen")
_SHAPES = ("oval", "round", "irregular")
_SKIN = ("normal", "thickening", "retraction", "edema")
_NIPPLE = ("normal", "retraction")
_PRESENCE = ("absent", "present")
_LOCATIONS = (
    "upper outer quadrant", "upper inner quadrant", "lower outer quadrant", "lower inner quadrant",
    "upper", "lower", "outer", "inner", "retroareolar", "central", "axillary tail", "axilla",
)  # fmt: skip
# The special cases that are category 2 once a reader names them. A complicated cyst is not one.
TYPICALLY_BENIGN = (
    "simple cyst", "clustered microcysts", "intramammary lymph node", "fat necrosis",
    "postsurgical fluid collection",
)  # fmt: skip

# Both tables are by modality.
BREAST_FIELDS: dict[str, Fields] = {
    "ultrasound": {
        "tissue composition": ("homogeneous, fat", "homogeneous, fibroglandular", "heterogeneous"),
        "glandular tissue component": ("minimal", "mild", "moderate", "marked"),
        "skin": _SKIN,
        "nipple": _NIPPLE,
        "lymph nodes": _NODES,
    },
    "cesm": {
        "density": tuple(DENSITIES),
        "background enhancement": ("minimal", "mild", "moderate", "marked"),
        "calcifications": (
            "none", "typically benign", "amorphous", "coarse heterogeneous", "fine pleomorphic",
            "fine linear or branching",
        ),
        "skin": _SKIN,
        "nipple": _NIPPLE,
        "lymph nodes": _NODES,
    },
}  # fmt: skip


def clock_position(hour: float) -> str:
    return f"{int(hour)}:30" if hour % 1 else f"{int(hour)} o'clock"


def clock_hour(position: str) -> float:
    hour, _, minutes = position.removesuffix(" o'clock").partition(":")
    return int(hour) + int(minutes or 0) / 60


FINDING_FIELDS: dict[str, Fields] = {
    "ultrasound": {
        "type": ("mass", "non-mass lesion"),
        "clock position": tuple(clock_position(half / 2) for half in range(2, 26)),
        "location": _LOCATIONS,
        "distance from the nipple": (),
        "plane": ("radial", "antiradial", "transverse", "longitudinal"),
        "size": (),
        "shape": ("oval", "lobulated", "round", "irregular"),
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
        "calcifications": ("none", "in the mass", "outside the mass", "intraductal"),
        "distribution": ("focal", "linear", "segmental", "regional"),
        "echogenic rind": _PRESENCE,
        "architectural distortion": _PRESENCE,
        "duct changes": _PRESENCE,
        "vascularity": ("absent", "internal", "vessels in rim"),
        "special case": (*TYPICALLY_BENIGN, "complicated cyst"),
    },
    "cesm": {
        "type": ("mass", "non-mass enhancement", "enhancing asymmetry"),
        "conspicuity": ("low", "moderate", "high"),
        "location": _LOCATIONS,
        "depth": ("anterior third", "middle third", "posterior third"),
        "size": (),
        "shape": _SHAPES,
        "margin": ("circumscribed", "irregular", "spiculated"),
        "internal enhancement": ("homogeneous", "heterogeneous", "rim", "clumped"),
        "distribution": ("focal", "linear", "segmental", "regional", "multiple regions", "diffuse"),
        "architectural distortion": _PRESENCE,
    },
}  # fmt: skip

_SUSPICIOUS = {
    "shape": {"irregular"},
    "orientation": {"not parallel"},
    "margin": {
        "not circumscribed", "indistinct", "angular", "microlobulated", "spiculated", "irregular",
    },
    "echo pattern": {"complex cystic and solid", "heterogeneous"},
    "posterior features": {"shadowing", "combined pattern"},
    "calcifications": {"in the mass", "intraductal"},
    "conspicuity": {"high"},
    "internal enhancement": {"heterogeneous", "rim", "clumped"},
    "distribution": {"linear", "segmental"},
    "echogenic rind": {"present"},
    "architectural distortion": {"present"},
}  # fmt: skip
_SUSPICIOUS_IN_A_BREAST = {
    "lymph nodes": {"abnormal axillary", "abnormal intramammary"},
    "skin": set(_SKIN[1:]),
    "nipple": {"retraction"},
    "calcifications": set(BREAST_FIELDS["cesm"]["calcifications"][2:]),
}
# The heads learnt BrEaST's spellings.
_SPELLINGS = {
    "no": "none",
    "combined": "combined pattern",
    "complex cystic/solid": "complex cystic and solid",
}


def parse_category(text: str) -> str:
    """'BI-RADS 4A' and '4.0' as '4a' and '4'."""
    bare = "".join(text.lower().split()).replace("-", "").removeprefix("birads")
    bare = bare.removesuffix(".0").removesuffix(",0")
    if bare not in CATEGORIES:
        raise BreastCADError(f"'{text}' is not a BI-RADS category ({', '.join(CATEGORIES)})")
    return bare


def most_pressing(categories: Iterable[str | None]) -> str | None:
    given = filter(None, categories)
    return max(given, key=lambda each: (_MOST_PRESSING_LAST.index(each[0]), each), default=None)


def band_of(probability: float) -> int:
    if probability >= BAND_LIMITS[-1]:
        return len(BAND_LIMITS)
    return bisect_left(BAND_LIMITS, probability)


def compare(band: int, category: str) -> int | None:
    """1 if the band is above the reader's category, -1 if below, and 0 if they agree."""
    if category not in _SPANS:
        return None
    lowest, highest = _SPANS[category]
    return (band > highest) - (band < lowest)


def lexicon_word(term: str) -> str:
    return _SPELLINGS.get(term, term)


def any_suspicious(terms: Mapping[str, str]) -> bool:
    """Whether a term rules out calling the finding probably benign, whatever else is known."""
    return bool(suspicious_terms(terms, round_too=False))


def fits_the_risk(name: str, term: str, risk: float) -> bool:
    """False for a suspicious term below category 4c, and for a benign one above 4a."""
    if suspicious_terms({name: term}):
        return risk > BAND_LIMITS[2]
    return term not in ("oval", "circumscribed") or risk <= BAND_LIMITS[1]


def suspicious_terms(terms: Mapping[str, str], round_too: bool = True) -> list[str]:
    """Those of a finding's terms that rule out calling it probably benign, as "shape: round"."""
    table = _SUSPICIOUS | {"shape": {"irregular", "round"}} if round_too else _SUSPICIOUS
    return [f"{name}: {term}" for name, term in terms.items() if term in table.get(name, ())]


def suspicious_signs(fields: Mapping[str, str]) -> list[str]:
    """The same, of what is said about a whole breast."""
    signs = _SUSPICIOUS_IN_A_BREAST
    return [f"{name}: {term}" for name, term in fields.items() if term in signs.get(name, ())]
