"""A finding in the lexicon's words, and which parts of a reading are the reader's."""

from breastcad.birads import FINDING_FIELDS
from breastcad.reading.result.call import Listed
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Mark

MEASURED = "lies between the sonographer's calipers"


def measured_size(reading: Reading, listed: Listed) -> str:
    """Each outline's size, and the image that it is on wherever that could be in doubt."""
    views = {image.file: image.view for image in reading.images}
    parts = []
    for mark in listed.finding.marks:
        # A model that only marks points at a region; its outline is no lesion's edge.
        measured = mark.outline and (reading.rules or mark.redrawn) and "size" not in listed.terms
        struck = listed.finding.reader_terms.get("size") == ""
        image = views[mark.file] or (mark.file if len(views) > 1 else None)
        words = (_size(mark) if measured and not struck else "", f"on {image}" if image else "")
        parts.append(" ".join(filter(None, words)))
    return ", ".join(filter(None, parts))


def terms(reading: Reading, listed: Listed) -> str:
    """The fields that are filled, in the lexicon's order."""
    order = list(FINDING_FIELDS[reading.modality]) if reading.modality else []
    names = [name for name in dict.fromkeys([*order, *listed.terms]) if name in listed.terms]
    return "; ".join(f"{name}: {listed.terms[name]}" for name in names)


def readers_part(listed: Listed) -> str:
    """What the reader did to the finding; empty if it is all the model's."""
    finding = listed.finding
    if finding.rejected:
        return "rejected"
    redrawn = any(mark.redrawn for mark in finding.marks)
    joined = finding.joined or (finding.regrouped and len(finding.marks) > 1)
    done = {
        "pointed at it": finding.pointed,
        "confirmed it": finding.confirmed and not (finding.pointed or redrawn or joined),
        "joined its views" if joined else "split its views": finding.regrouped,
        "redrew its outline": redrawn,
    }
    parts = [part for part, is_done in done.items() if is_done]
    parts += [f"gave it BI-RADS {finding.category}"] * bool(finding.category)
    for verb, filled in (("set", True), ("removed", False)):
        if names := [name for name, term in finding.reader_terms.items() if bool(term) == filled]:
            parts.append(f"{verb} {', '.join(names)}")
    return "; ".join(parts)


def readers_edits(reading: Reading) -> list[str]:
    """Each of the reader's changes, in brief."""
    fields = [f"{name}: {term or 'removed'}" for name, term in reading.reader_fields.items()]
    fields += [f"scale of {file}" for file in reading.reader_scales]
    changed = [(listed.number, readers_part(listed)) for listed in reading.call.findings]
    return [*fields, *(f"finding {number}: {part}" for number, part in changed if part)]


def unseen_caveat(reading: Reading) -> str:
    """One sentence for all the places that a person gave, and the model would not have marked."""
    unseen = [x for x in reading.call.findings if not x.seen and not x.finding.rejected]
    if not unseen:
        return ""
    numbers = " or ".join(str(listed.number) for listed in unseen)
    if not all(listed.stands for listed in unseen):  # an earlier release left them unjudged
        return f"The model sees no lesion at finding {numbers}, which is no reassurance."
    which = "each" if len(unseen) > 1 else "it"
    return f"The model would not have marked finding {numbers}, and takes {which} for a lesion."


def _size(mark: Mark) -> str:
    if mark.size_mm is None:
        x0, y0, x1, y1 = mark.box
        return f"{x1 - x0} × {y1 - y0} px"
    return millimetres(mark.size_mm)


def millimetres(size: tuple[float, float]) -> str:
    if max(size) < 1:
        return "under 1 mm"
    return " × ".join("<1" if mm < 1 else f"{mm:.0f}" for mm in size) + " mm"
