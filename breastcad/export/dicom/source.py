"""What results take from a source image: its patient and study, mended, and its pixel grid."""

import contextlib
import hashlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydicom import DataElement, Dataset, config, datadict, uid, valuerep
from pydicom.multival import MultiValue

from breastcad.export.dicom.uids import uid_of
from breastcad.imaging.dicom import elements
from breastcad.imaging.dicom.file import read_header
from breastcad.reading.result.reading import Picture

_GROUPS = (0x0008, 0x0010, 0x0012, 0x0020, 0x0032, 0x0038)  # those of the patient and the study
# Type 2 attributes: they may be empty, and anonymisers often drop them altogether.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID",
    "StudyDate", "StudyTime", "ReferringPhysicianName",
)  # fmt: skip
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
# A PACS files a result by these, so they are copied even where they break the standard.
_AS_THEY_ARE = (*_UIDS, "PatientID", "PatientName", "IssuerOfPatientID", "AccessionNumber")
_PATIENT = ("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate")
_MOMENTS = {"DA": valuerep.DA, "TM": valuerep.TM, "DT": valuerep.DT}


class SourceHeader:
    """`stored` is the file's header; `header` is the sound part of it, for highdicom to copy."""

    frames: list[int] | None = None  # of a cine, the one that was read

    def __init__(self, stored: Dataset, origin: str) -> None:
        """`origin` stands for the image, and seeds any UID that it lacks."""
        self.stored, self.origin = stored, origin
        self.header = header = _sound_copy(stored, _GROUPS)
        for keyword in _MAY_BE_EMPTY:
            header.setdefault(keyword, None)
        if header.PatientSex not in ("M", "F", "O"):
            header.PatientSex = None
        header.SpecificCharacterSet = "ISO_IR 192"  # the copy's text is already decoded
        self._fill_in_uids()
        # highdicom looks the class up, and knows no retired or private one. See `restore_classes`.
        self.true_class, header.SOPClassUID = header.SOPClassUID, uid.UltrasoundImageStorage

    @property
    def filing(self) -> tuple[str, ...]:
        """The patient and the study under which a PACS would file a result."""
        keywords = (*_MAY_BE_EMPTY, "IssuerOfPatientID", "StudyInstanceUID")
        return tuple(str(self.header.get(keyword) or "") for keyword in keywords)

    def _fill_in_uids(self) -> None:
        """Where they were stripped, the results still get a study, the same one every time."""
        header, meta = self.header, self.stored.file_meta
        spare = {
            "StudyInstanceUID": uid_of(self.origin, "study"),
            "SeriesInstanceUID": uid_of(self.origin, "series"),
            "SOPInstanceUID": meta.get("MediaStorageSOPInstanceUID")
            or uid_of(self.origin, "image"),
            "SOPClassUID": meta.get("MediaStorageSOPClassUID") or uid.SecondaryCaptureImageStorage,
        }
        for keyword, value in spare.items():
            if not header.get(keyword):
                setattr(header, keyword, value)


class SourceImage(SourceHeader):
    """An image that was read."""

    def __init__(self, picture: Picture) -> None:
        scan, self.picture = picture.scan, picture
        origin = hashlib.sha256(np.ascontiguousarray(scan.pixels).data).hexdigest()
        super().__init__(read_header(scan.path), origin)
        header = self.header
        header.Rows, header.Columns = self.stored.Rows, self.stored.Columns
        grey = str(self.stored.get("PhotometricInterpretation", "MONO")).upper().startswith("MONO")
        header.SamplesPerPixel = 1 if grey and self.stored.get("SamplesPerPixel") != 3 else 3
        if scan.frame:
            self.frames, header.SOPClassUID = [scan.frame], uid.UltrasoundMultiFrameImageStorage
            header.NumberOfFrames = scan.frame + 1  # enough to pass for a cine with it

    @property
    def is_upright(self) -> bool:
        """Whether the picture was read as it is stored."""
        corner = [[0, 0], [2, 0], [0, 1]]
        return np.array_equal(self.stored_points(corner), corner)

    def stored_points(self, upright: ArrayLike) -> np.ndarray:
        """Points of the upright picture, as (x, y) in the file's own pixels."""
        points = self.picture.scan.to_stored(np.asarray(upright))
        return points.clip(0, (self.header.Columns, self.header.Rows))

    def closed_outline(self, outline: ArrayLike) -> np.ndarray:
        points = self.stored_points(outline)
        return np.vstack([points, points[:1]])


def patient_of(stored: Dataset) -> tuple[str, ...]:
    """An ID alone does not say who it is: two issuers can give the same one, and clerks mistype."""
    *ids, name, born = ("".join(map(str, elements.values(stored, k))).strip() for k in _PATIENT)
    return (*ids, name.upper().rstrip("^= "), re.sub(r"\D", "", born).lstrip("0"))


def restore_classes(result: Dataset, sources: Sequence[SourceHeader]) -> None:
    """Put each image's true class into the result's references to it."""
    classes = {str(source.header.SOPInstanceUID): source.true_class for source in sources}
    for element in result.iterall():
        if element.VR == "SQ":
            for item in element.value:
                if kind := classes.get(str(item.get("ReferencedSOPInstanceUID"))):
                    item.ReferencedSOPClassUID = kind


def _sound_copy(stored: Dataset, groups: tuple[int, ...] | None = None) -> Dataset:
    """The standard attributes whose values are valid or can be mended, with their text decoded."""
    copy = Dataset()
    for tag in list(stored.keys()):
        if datadict.dictionary_has_tag(tag) and (groups is None or tag.group in groups):
            with contextlib.suppress(Exception):  # pydicom raises many types on a malformed value
                copy.add(_sound(stored[tag]))
    copy.pop("SpecificCharacterSet", None)
    return copy


def _sound(element: DataElement) -> DataElement:
    """Raises if the value is beyond mending."""
    tag, vr = element.tag, datadict.dictionary_VR(element.tag)
    if vr == "SQ":
        return DataElement(tag, vr, [_sound_copy(item) for item in element.value])
    if element.is_empty:
        return DataElement(tag, vr, None)
    values = list(element.value) if isinstance(element.value, MultiValue) else [element.value]
    if datadict.dictionary_VM(tag) == "1" and (vr != "LO" or element.keyword not in _AS_THEY_ARE):
        values = values[:1]
    mended = [_mended(value, vr) for value in values]
    checks = config.IGNORE if element.keyword in _AS_THEY_ARE else config.RAISE
    return DataElement(tag, vr, mended if len(mended) > 1 else mended[0], validation_mode=checks)


def _mended(value: Any, vr: str) -> Any:
    if vr not in valuerep.STR_VR:
        return value
    if isinstance(value, bytes):
        raise ValueError("text that was stored as another type")
    text = str(value)
    if vr in ("DA", "TM"):  # 2020-01-31 and 12:30:00; a date in any other order is ambiguous
        text = re.sub(r"^(\d{4})[-./](\d\d)[-./](\d\d)$", r"\1\2\3", text).replace(":", "")
    if vr in _MOMENTS:
        _MOMENTS[vr](text)  # raises on 00000000, or the 31st of February
    return text.upper() if vr == "CS" else text
