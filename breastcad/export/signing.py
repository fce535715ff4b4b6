"""A report as it is issued: signing fixes it, and whatever changes later is an addendum."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from breastcad.birads import EDITION, most_pressing
from breastcad.disk import digest_of
from breastcad.errors import RefusedError
from breastcad.export.report import is_reported, report_of
from breastcad.reading.examination.examination import Examination
from breastcad.reading.examination.work import KeyImage, Report, Signed, Step, places_in
from breastcad.reading.result.reading import NOTICE

ADDENDUM = "Addendum"  # the section for the reader's own text, once the report is signed
FOOTER = f"Lexicon: {EDITION}. {NOTICE}."


@dataclass(frozen=True)
class Addendum:
    lines: tuple[str, ...]
    key_images: tuple[KeyImage, ...]  # of the lesions that are new or redrawn
    signature: str  # empty until it is signed


@dataclass(frozen=True)
class Issued:
    report: Report
    signature: str = ""
    addenda: tuple[Addendum, ...] = ()

    @property
    def is_signed(self) -> bool:
        """With all that has changed since."""
        return bool(self.signature) and all(each.signature for each in self.addenda)


def issued(examination: Examination, date: str = "") -> Issued:
    versions = [(_by(step), report) for step, report in examination.work.signatures(examination.id)]
    if not versions:
        return Issued(_current(examination, date))
    # Findings that are only out of sight are no change to the report.
    unsigned = [] if _why_out_of_sight(examination) else [("", _current(examination, date))]
    pairs = itertools.pairwise([*versions, *unsigned])
    addenda = (_changes(old, new, by) for (_, old), (by, new) in pairs)
    return Issued(versions[0][1], versions[0][0], tuple(each for each in addenda if each.lines))


def signature_for(examination: Examination, date: str, reader: str) -> Signed:
    if not reader.strip():
        raise RefusedError("Give your name at the top of the page, and then sign.")
    if not examination.breasts:
        raise RefusedError("No image of this examination has been read, so there is no report.")
    if cause := _why_out_of_sight(examination):
        raise RefusedError(cause)
    for breast in examination.breasts:
        if breast.unanswered:
            raise RefusedError(f"{breast.title}: record your category, and then sign.")
        for lesion in filter(is_reported, breast.lesions):
            if most_pressing([breast.category, lesion.category]) != breast.category:
                raise RefusedError(
                    f"{breast.title}: finding {lesion.number} is BI-RADS {lesion.category}, but "
                    f"the breast is {breast.category}. Change one of them, and then sign."
                )
    return Signed(examination.id, _current(examination, date))


def why_another_frame(examination: Examination) -> str:
    """If a clip was only scrolled away from its lesion, what is shown must not be reported."""
    last = [report for _, report in examination.work.signatures(examination.id)][-1:]
    signed = {(x.image.file, x.image.frame) for report in last for x in report.key_images}
    worked = signed | {(x.mark.file, x.frame) for x in places_in(examination.work.entries)}
    reported = {
        x.mark.file for each in filter(is_reported, examination.lesions) for x in each.places
    }
    for reading in examination.readings:
        for image in reading.images:
            if image.file in reported or (image.file, image.frame) in worked:
                continue
            frames = sorted(n for file, n in worked if file == image.file and n)
            if reading.call.unread_frame_score and image.worst_frame:
                frames.append(image.worst_frame[0])
            if frames:
                return (
                    f"{image.file} is at a frame with no lesion. Go back to frame {frames[0]}, and "
                    "report or reject the finding there."
                )
    return ""


def version_of(examination: Examination, date: str) -> str:
    """Changes with the report. The reader's text is left out, as it may be sent as they sign."""
    return digest_of(repr(report_of(replace(examination, id=""), date)), 12)


def as_text(whole: Issued, patient: str = "") -> str:
    """To paste into another system."""
    report = whole.report
    blocks = [[patient], ["ASSESSMENT", *report.assessments]]
    blocks += [
        [name.upper(), *lines] for name, lines in report.sections.items() if name != ADDENDUM
    ]
    blocks.append([whole.signature or "Not signed."])
    blocks += [["ADDENDUM", *x.lines, x.signature or "Not signed."] for x in whole.addenda]
    blocks.append([*report.notes, FOOTER])
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def _current(examination: Examination, date: str) -> Report:
    report = report_of(examination, date)
    written = examination.work.texts(examination.id).get(ADDENDUM, "")
    report.sections[ADDENDUM] = tuple(filter(str.strip, written.splitlines()))
    files = (image.file for reading in examination.readings for image in reading.images)
    names = {examination.work.corrections(file).get("patient", "") for file in files}
    return replace(report, patient=tuple(sorted(names - {""})))


def _why_out_of_sight(examination: Examination) -> str:
    if any(breast.for_comparison for breast in examination.breasts):
        return "A paper's model is for comparison, and hides your findings. Choose another to sign."
    return why_another_frame(examination)


def _by(step: Step) -> str:
    time = datetime.fromisoformat(step.time).astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return f"Signed by {step.reader} on {time}."


def _changes(old: Report, new: Report, signature: str) -> Addendum:
    """A line that replaces one about the same thing stands for both."""
    before, after = ({"Assessment": _with_breasts(x.assessments)} | x.sections for x in (old, new))
    lines = ["The patient's name was changed after the signature above."] * (
        old.patient != new.patient
    )
    for name, own in after.items():
        added = [line for line in own if line not in before.get(name, ())]
        gone = [line for line in before.get(name, ()) if line not in own and line != "Not stated."]
        gone = [line for line in gone if _subject(line) not in map(_subject, added)]
        if name == ADDENDUM:
            lines += added
        else:
            lines += [f"{name}, now: {line}" for line in added]
            lines += [f"{name}, withdrawn: {line}" for line in gone]
    shown = [image.mark.outline for image in old.key_images]
    images = tuple(image for image in new.key_images if image.mark.outline not in shown)
    if images and not lines:
        lines = ["An outline has changed."]
    return Addendum(tuple(lines), images, signature)


def _with_breasts(assessments: Sequence[str]) -> tuple[str, ...]:
    """A model's line is indented under its breast's, and must name that breast to stand alone."""
    lines, breast = [], ""
    for line in assessments:
        indented = line.startswith(" ")
        breast = breast if indented else _subject(line)
        lines.append(f"{breast},{line}" if indented else line)
    return tuple(lines)


def _subject(line: str) -> str:
    return line.replace(":", ".").partition(".")[0]
