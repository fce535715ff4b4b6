"""The short report that stands where a result was expected, and says why there is none."""

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes

from breastcad.export.dicom import report
from breastcad.export.dicom.source import SourceHeader
from breastcad.export.dicom.uids import Uids
from breastcad.export.text import sentence
from breastcad.reading.result.reading import NOTICE


def not_read(sources: list[SourceHeader], cause: str, uids: Uids) -> Dataset:
    which = "this image" if len(sources) == 1 else f"these {len(sources)} images"
    lines = (
        f"NOT READ. BreastCAD did not read {which}.",
        f"Cause: {sentence(cause)}",
        "Nothing was assessed, so this report neither shows nor rules out disease.",
        f"{NOTICE}.",
    )
    root = hd.sr.ContainerContentItem(report.TEXT_TITLE, is_content_continuous=False)
    root.ContentSequence = hd.sr.ContentSequence(
        [
            *report.observer(),
            hd.sr.CodeContentItem(codes.DCM.SummaryOfAnalyses, codes.DCM.Failed, "CONTAINS"),
            hd.sr.TextContentItem(codes.DCM.Comment, "\r\n".join(lines), "CONTAINS"),
            report.image_library(sources),
        ]
    )
    return report.document(root, sources, "BreastCAD: NOT READ (research use only)", uids)
