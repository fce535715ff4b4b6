"""A report's versions. Signing locks the examination, and amending makes a whole new version."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from breastcad.birads import (
    EDITION,
    TYPICALLY_BENIGN,
    any_suspicious,
    most_pressing,
    suspicious_signs,
)
from breastcad.disk import digest_of
from breastcad.errors import RefusedError
from breastcad.export import prose
from breastcad.export.appendix import image_labels
from breastcad.export.report import SECTIONS, growth_in, report_of
from breastcad.export.text import sentence
from breastcad.reading.examination.breast import Breast
from breastcad.reading.examination.examination import Examination
from breastcad.reading.examination.signed import Version, reason_for
from breastcad.reading.examination.work import places_in
from breastcad.reading.result.reading import NOTICE

FOOTER = f"Lexicon: {EDITION}. {NOTICE}."
APPENDIX = "Appendix: the model's reading"


def versions_of(examination: Examination, patient: str = "") -> list[Version]:
    """The earliest first. The last is the signed one that stands, or else the draft."""
    signed = [
        # Case store 2 kept no name with a report, and printed the patient's present one.
        replace(each, patient=patient or each.patient) if each.report.growth is None else each
        for each in examination.facts.versions
    ]
    if examination.signed:
        return signed
    reason = examination.written(reason_for(len(signed) + 1))
    return [*signed, Version(report_of(examination), reason, patient=patient)]


def sections_to_write(examination: Examination) -> tuple[str, ...]:
    if not examination.facts.versions:
        return SECTIONS
    return (reason_for(len(examination.facts.versions) + 1), *SECTIONS)


def fingerprint(examination: Examination, patient: str) -> str:
    """Of all that a signature would cover, but for the reader's own text."""
    report = report_of(examination)
    written = {x for s in SECTIONS for x in examination.written(s)}
    ours = [x for name in SECTIONS[:-2] for x in report.sections.get(name, ()) if x not in written]
    advice = [breast.recommendation for breast in examination.breasts]
    rest = (report.assessments, report.key_images, report.notes, report.appendix)
    return digest_of([patient, ours, advice, repr(rest)], 12)


def to_sign(
    examination: Examination, patient: str, shown: str, texts: Mapping[str, str]
) -> Version:
    """`shown` is the fingerprint that the signer's page had, and `texts` what its boxes held."""
    stored = {name: examination.work.texts.get(name, "") for name in sections_to_write(examination)}
    on_page = {name: texts.get(name, "").strip() for name in stored}
    if shown != fingerprint(examination, patient) or on_page != stored:
        raise RefusedError("The report has just changed. Read it again, and then sign.")
    if cause := why_not_signable(examination):
        raise RefusedError(cause)
    draft = versions_of(examination, patient)[-1]
    if examination.facts.versions and not draft.reason:
        raise RefusedError("Give the reason for this amendment, and then sign.")
    results = tuple(result.to_dict() for result in examination.results)
    return Version(draft.report, draft.reason, patient=patient, results=results)


def is_as_signed(examination: Examination, patient: str) -> bool:
    """Whether the draft says just what the last signed version does."""
    *signed, draft = versions_of(examination, patient)
    last = signed[-1]
    return (draft.report, draft.patient, draft.reason) == (last.report, last.patient, ())


def growth_has_changed(examination: Examination) -> bool:
    """Since the signing, as it can when the earlier examination is edited or moved."""
    signed = examination.signed.report.growth if examination.signed else None
    return signed is not None and signed != growth_in(examination)


def why_not_signable(examination: Examination) -> str:
    if not examination.breasts:
        return "No image of this examination has been read, so there is no report to sign."
    if any(breast.for_comparison for breast in examination.breasts):
        return "A paper's model is for comparison, and hides your findings. Choose another to sign."
    if examination.facts.doubted:
        return "Say whether these files are all one patient's, and then sign."
    causes = (cause for breast in examination.breasts for cause in _obstacles(breast))
    return why_another_frame(examination) or next(causes, "")


def _obstacles(breast: Breast) -> Iterator[str]:
    if breast.side is None and breast.reported:
        yield f"Finding {breast.reported[0].number} has no side. Give its side, and then sign."
    if breast.unanswered:
        yield f"{breast.title}: record your category, and then sign."
    for lesion in (lesion for lesion in breast.reported if lesion.category):
        is_covered = most_pressing([breast.category, lesion.category]) == breast.category
        if not (is_covered or str(lesion.category).startswith(str(breast.category))):
            yield (
                f"{breast.title}: finding {lesion.number} is BI-RADS {lesion.category}, but the "
                f"breast is {breast.category}. Change one of them, and then sign."
            )
    if breast.models_advice and (numbers := [str(lesion.number) for lesion in breast.to_assess]):
        yield (
            f"{breast.title}: the model flags finding {prose.listed(numbers)}. Confirm, join or "
            "reject each, and then sign."
        )


def questions(examination: Examination) -> Iterator[str]:
    """What the reader should hear before signing, though they may sign all the same."""
    yield from outdated_by_a_move(examination)
    for breast in (breast for breast in examination.breasts if not breast.unanswered):
        left_out = [lesion for lesion in breast.lesions if lesion not in breast.reported]
        if flagged := [str(lesion.number) for lesion in left_out if lesion.flagged]:
            numbers = prose.listed(flagged)
            yield f"{breast.title}: the model flags finding {numbers}, which the report leaves out."
        if others := [str(x.number) for x in left_out if x.is_lesion and not x.flagged]:
            yield f"{breast.title}: the report leaves out finding {prose.listed(others)}."
        for lesion in breast.reported:
            category = lesion.category or breast.category
            terms = lesion.all_terms
            suspicious = [f"{k}: {v}" for k, v in terms.items() if any_suspicious({k: v})]
            if category == "1":
                yield f"{breast.title}: it is BI-RADS 1, but finding {lesion.number} is reported."
            elif category in ("2", "3") and suspicious:
                yield (
                    f"{breast.title}: finding {lesion.number} is BI-RADS {category}, but has a "
                    f"suspicious term ({'; '.join(suspicious)})."
                )
            elif lesion.flagged and terms.get("special case") in TYPICALLY_BENIGN:
                yield (
                    f"{breast.title}: the model flags finding {lesion.number}, which the report "
                    f"calls benign ({terms['special case']})."
                )
            if lesion.is_placed_apart:
                yield f"{breast.title}: finding {lesion.number}'s images name different places."
        signs = suspicious_signs(breast.reader_fields)
        if signs and breast.category in ("1", "2", "3"):
            yield (
                f"{breast.title}: it is BI-RADS {breast.category}, but has a suspicious sign "
                f"({'; '.join(signs)})."
            )
        is_told = breast.reported or examination.written("Findings")
        if str(breast.category)[0] in "345" and not is_told:
            yield f"{breast.title}: it is BI-RADS {breast.category}, but no finding is reported."


def outdated_by_a_move(examination: Examination) -> Iterator[str]:
    """The reader's text and categories stay behind when images are moved."""
    if examination.signed:
        return
    if sections := [x for x in examination.work.written_before_a_move if x in SECTIONS]:
        yield f"Images were moved after you wrote under {prose.listed(sections)}. Check that text."
    if category := examination.facts.category_moved_away:
        yield f"You gave BI-RADS {category} to images that have been moved away."


def why_another_frame(examination: Examination) -> str:
    """If a clip was only scrolled away from its lesion, what is shown must not be reported."""
    clips = [(each, image) for each in examination.readings for image in each.images if image.frame]
    if examination.signed or not clips:
        return ""
    signed = [x for last in examination.facts.versions[-1:] for x in last.report.key_images]
    worked = {(x.image.file, x.image.frame) for x in signed}
    worked |= {(x.mark.file, x.frame) for x in places_in(examination.work.entries)}
    marked = {x.mark.file for each in examination.lesions if each.is_lesion for x in each.places}
    for reading, image in clips:
        if image.file in marked or (image.file, image.frame) in worked:
            continue
        frames = sorted(n for file, n in worked if file == image.file and n)
        if reading.call.unread_frame_score and image.worst_frame:
            frames.append(image.worst_frame[0])
        if frames:
            return sentence(
                f"{image_labels(examination)[image.file]} is at a frame with no lesion. Go back to "
                f"frame {frames[0]}, and report or reject the finding there."
            )
    return ""


def signature(version: Version) -> str:
    if not version.time:
        return "Not signed."
    time = datetime.fromisoformat(version.time).astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return f"Signed by {version.reader} on {time}."


def history(versions: list[Version], number: int) -> list[str]:
    """What that version, counting from 1, replaces and why; and what has replaced it."""
    lines = []
    if replacing := next((each for each in versions[number:] if each.time), None):
        lines.append(f"Superseded by version {number + 1}. {signature(replacing)}")
    if number > 1:
        lines.append(f"Version {number}, which amends version {number - 1}. Reason:")
        lines += versions[number - 1].reason or ["Not given yet."]
    return lines


def as_text(versions: list[Version], number: int = 0, named: bool = False) -> str:
    """That version, or else the last, to read or to paste into another system."""
    version = versions[(number := number or len(versions)) - 1]
    report = version.report
    blocks = [[version.patient] if named else [], history(versions, number)]
    blocks.append(["ASSESSMENT", *report.assessments])
    blocks += [[name.upper(), *lines] for name, lines in report.sections.items()]
    blocks.append([signature(version)])
    if report.appendix:
        blocks.append([APPENDIX.upper(), *report.appendix])
    blocks.append([*report.notes, FOOTER])
    return "\n\n".join(filter(None, map("\n".join, blocks)))
