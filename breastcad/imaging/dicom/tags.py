"""What a DICOM header says about a breast image. No value that could identify anyone is quoted."""

import re

from pydicom import Dataset, uid

from breastcad.errors import RefusedError
from breastcad.imaging import special_views
from breastcad.imaging.dicom import geometry, orientation
from breastcad.imaging.dicom.elements import modality_of, text, values
from breastcad.imaging.kinds import Kind, Modality
from breastcad.imaging.scan import Identity, Labels, Side, View
from breastcad.notes import Note, Why

OWN_MANUFACTURER = "BreastCAD"
_MODALITIES = {"US": Modality.ULTRASOUND, "MG": Modality.CESM}
_UNSTATED = ("", "OT", "SC")  # a secondary capture: the pixels must decide
_OTHER_MODALITIES = {
    "CT": "a CT image",
    "MR": "an MR image",
    "CR": "a radiograph (CR)",
    "DX": "a radiograph (DX)",
    "NM": "a nuclear medicine image",
    "PT": "a PET image",
    "XC": "a photograph",
    "SR": "a structured report",
    "DOC": "a document",
}
_VIEWS = {"399162004": View.CC, "R-10242": View.CC, "399368009": View.MLO, "R-10226": View.MLO}
# PS3.16 CID 4015, by SNOMED CT code and by the older SRT one.
_MODIFIERS = {
    code: Note(Why.SPECIAL_VIEW, (view,))
    for view, codes in {
        "a spot compression": "399055006 R-102D7",
        "a magnification": "399163009 R-102D6",
        "an implant-displaced": "399209000 R-102D5",
        "a rolled": "399197002 399226006 414493004 415670009 R-102D3 R-102D4 R-102CA R-102C9",
        "a cleavage": "399161006 R-102D2",
        "an axillary": "399011000 442580003 R-102D1 R-40AB2",
        "a tangential": "399110001 R-102C2",
    }.items()
    for code in codes.split()
}
_MAGNIFIED = 1.4  # a breast on the detector is enlarged under 1.2 times, on a stand 1.5 or more
# PS3.3 C.8.11.7.1.4: how the image types of a biopsy begin.
_BIOPSY = ("STEREO", "PREFIRE", "POSTFIRE", "POSTBIOPSY", "POSTMARKER", "TOMO_SCOUT")
_SPECIMEN_CODES = {"127457009", "G-8310"}  # PS3.16 CID 4014
# Words that name this image or its series; those that remark on it; and those for the whole study.
_TITLES = (
    "PaddleDescription",
    "SeriesDescription",
    "ProtocolName",
    "ViewPosition",
    "ViewName",
    "BodyPartExamined",
    "ImageType",
)
_REMARKS = ("ImageComments", "AcquisitionDeviceProcessingDescription", "DerivationDescription")
_STUDY_TITLES = (
    "StudyDescription",
    "PerformedProcedureStepDescription",
    "RequestedProcedureDescription",
)
_TOMOSYNTHESIS_CLASSES = (
    uid.BreastTomosynthesisImageStorage,
    uid.BreastProjectionXRayImageStorageForPresentation,
    uid.BreastProjectionXRayImageStorageForProcessing,
)
_FROM_TOMOSYNTHESIS = (special_views.TOMOSYNTHESIS, special_views.SYNTHETIC)
_BREAST_PARTS = ("", "BREAST", "SMALLPARTS", "SMALLPART", "CHEST")
# PS3.3 C.8.5.5.1: the data types of an ultrasound region.
_DOPPLER = (2, 3, 4)  # colour flow, pulsed wave, continuous wave


def check_supported(header: Dataset) -> None:
    modality = modality_of(header)
    words = _image_type(header)
    if header.get("Manufacturer") == OWN_MANUFACTURER:
        raise RefusedError("it is one of BreastCAD's own results, not an original image")
    if modality not in (*_MODALITIES, *_UNSTATED):
        what = _OTHER_MODALITIES.get(modality, "from another modality")
        raise RefusedError(f"it is {what}; the models read only breast ultrasound and CESM")
    if text(header, "PresentationIntentType") == "FOR PROCESSING" or (
        header.get("SOPClassUID") == "1.2.840.10008.5.1.4.1.1.1.2.1"
    ):
        raise RefusedError("it is a raw FOR PROCESSING image; send the FOR PRESENTATION one")
    if "HIGH_ENERGY" in words:
        raise RefusedError("it is a high-energy image; send the low-energy or recombined one")
    if modality != "US":
        _check_diagnostic(header, words)


def _check_diagnostic(header: Dataset, words: set[str]) -> None:
    """Mammography units also store images that look like a CESM view and are not one."""
    # Any secondary capture may be an ultrasound image, which is deferred instead.
    named = _titled_views(header) if modality_of(header) == "MG" else []
    if special_views.SPECIMEN in named or _SPECIMEN_CODES & {*_codes(header, "ViewCodeSequence")}:
        raise RefusedError("it shows a specimen, not a breast")
    if special_views.BIOPSY in named or any(word.startswith(_BIOPSY) for word in words):
        raise RefusedError("it was taken to guide a biopsy, and is not a diagnostic view")
    tomosynthesis = (
        words & {"TOMOSYNTHESIS", "TOMO_PROJ"}
        or header.get("SOPClassUID") in _TOMOSYNTHESIS_CLASSES
        or special_views.TOMOSYNTHESIS in _named_in(header, ("SeriesDescription",))
    )
    if tomosynthesis and not _is_synthetic(header):
        raise RefusedError("it is a tomosynthesis image, and the models read 2D images")
    if "PRE_CONTRAST" in words:
        raise RefusedError("it was taken before contrast was given; send the images taken after")


def labels(header: Dataset) -> Labels:
    modality = _MODALITIES.get(modality_of(header))
    words = _image_type(header)
    kind = None
    if modality is Modality.ULTRASOUND:
        kind = Kind.ULTRASOUND
    elif words & {"RECOMBINED", "SUBTRACTION"}:
        kind = Kind.RECOMBINED
    elif "LOW_ENERGY" in words or _never_has_contrast(header):
        kind = Kind.LOW_ENERGY
    return Labels(modality, kind, _view(header)[0], _side(header), identity=_identity(header))


def _never_has_contrast(header: Dataset) -> bool:
    """A synthetic view, and a mammogram on film or a cassette, can't be a recombined image."""
    radiograph = modality_of(header) != text(header, "Modality")
    return radiograph or _is_synthetic(header)


def _is_synthetic(header: Dataset) -> bool:
    if "GENERATED_2D" in _image_type(header):
        return True
    # The protocol is not asked, as the true 2D view and the slices may share it.
    named = _named_in(header, ("SeriesDescription", *_REMARKS))
    return modality_of(header) == "MG" and special_views.SYNTHETIC in named


def _identity(header: Dataset) -> Identity:
    def written(*keywords: str) -> str:
        found = (str(value).strip(" \0") for key in keywords for value in values(header, key))
        return next(filter(None, found), "").encode(errors="replace").decode()

    return Identity(
        written("PatientID"),
        written("IssuerOfPatientID"),
        written("PatientName"),
        written("PatientBirthDate"),
        written("PatientAge"),
        written("StudyInstanceUID"),
        written("StudyDate", "SeriesDate", "AcquisitionDate"),
    )


def may_be_plain_mammogram(header: Dataset) -> bool:
    """A mammogram whose tags speak of neither contrast nor energy, or a synthetic 2D image."""
    words = _image_type(header)
    silent = not words & {"LOW_ENERGY", "RECOMBINED", "SUBTRACTION"}
    return modality_of(header) == "MG" and (silent or _is_synthetic(header))


def cautions(header: Dataset) -> list[Note]:
    """Ways in which the image is unlike the training data."""
    found = [
        _MODIFIERS[code]
        for holder in (header, *(header.get("ViewCodeSequence") or ()))
        for code in _codes(holder, "ViewModifierCodeSequence")
        if code in _MODIFIERS
    ]
    if modality_of(header) == "MG" and _is_synthetic(header):
        found.append(Note(Why.SYNTHETIC_2D))
    if _MAGNIFIED <= geometry.magnification(header) <= geometry.GREATEST_MAGNIFICATION:
        found.append(Note(Why.SPECIAL_VIEW, ("a magnification",)))
    found += [Note(Why.SPECIAL_VIEW, (view,)) for view in _worded_views(header)]
    if text(header, "BreastImplantPresent") in ("YES", "Y"):
        found.append(Note(Why.IMPLANT))
    if modality_of(header) == "MG" and _view(header)[1]:
        found.append(Note(Why.OTHER_VIEW))
    regions = header.get("SequenceOfUltrasoundRegions") or ()
    if any(region.get("RegionDataType") in _DOPPLER for region in regions):
        found.append(Note(Why.DOPPLER))
    if len(geometry.tissue_boxes(header)) > 1:
        found.append(Note(Why.SPLIT_SCREEN))
    described = f"{text(header, 'SeriesDescription')} {' '.join(_image_type(header))}"
    if re.search(r"ELASTO|SHEAR|STRAIN|\bSWE\b", described):
        found.append(Note(Why.ELASTOGRAPHY))
    if text(header, "BodyPartExamined").replace(" ", "") not in _BREAST_PARTS and (
        "BREAST" not in text(header, "BodyPartExamined")
    ):
        found.append(Note(Why.TAGGED_OTHER_PART))
    return list(dict.fromkeys(found))


def _worded_views(header: Dataset) -> list[str]:
    named = _titled_views(header) + _named_in(header, _REMARKS)
    if _is_synthetic(header):  # which has a warning of its own
        named = [view for view in named if view not in _FROM_TOMOSYNTHESIS]
    if modality_of(header) == "US":  # where a spot is a place, and magnifying is zooming
        return [view for view in named if view in (special_views.SPECIMEN, special_views.BIOPSY)]
    if named or text(header, "PaddleDescription") or modality_of(header) != "MG":
        return named
    # A study holds standard views too, but without its paddle this can't be told from the others.
    named = [view for view in _named_in(header, _STUDY_TITLES) if view not in _FROM_TOMOSYNTHESIS]
    return [f"from a study that names {view}" for view in named[:1]]


def _titled_views(header: Dataset) -> list[str]:
    views = list(header.get("ViewCodeSequence") or ())
    modifiers = [
        item for holder in (header, *views) for item in holder.get("ViewModifierCodeSequence") or ()
    ]
    meant = [view for item in views + modifiers for view in _named_in(item, ("CodeMeaning",))]
    return _named_in(header, _TITLES) + meant


def _named_in(holder: Dataset, keywords: tuple[str, ...]) -> list[str]:
    written = (str(value) for keyword in keywords for value in values(holder, keyword))
    return special_views.named_in(",".join(written))


def _view(header: Dataset) -> tuple[View | None, bool]:
    """The view, and whether the header names some other one."""
    codes = _codes(header, "ViewCodeSequence")
    position = text(header, "ViewPosition")
    if codes:
        return _VIEWS.get(codes[0]), codes[0] not in _VIEWS
    if not position:
        return orientation.implied_view(header)
    match = re.fullmatch(r"[LR]?[ _-]?(CC|MLO)", position)
    return (View(match[1]), False) if match else (None, True)


def _side(header: Dataset) -> Side | None:
    keywords = ("ImageLaterality", "FrameLaterality", "Laterality")
    side = next(filter(None, (text(header, keyword) for keyword in keywords)), None)
    if side is None and _view(header)[0] is View.MLO:
        return orientation.side_of_oblique(header)
    return Side(side) if side in ("L", "R") else None


def _codes(holder: Dataset, keyword: str) -> list[str]:
    return [code for item in holder.get(keyword) or () if (code := text(item, "CodeValue"))]


def _image_type(header: Dataset) -> set[str]:
    # Every value is scanned, as vendors differ on the position.
    return {str(word).strip().upper().replace(" ", "_") for word in values(header, "ImageType")}
