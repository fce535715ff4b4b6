"""A breast's numbered findings, and the selected one's controls."""

from typing import Any

from breastcad.birads import CATEGORIES, FINDING_FIELDS
from breastcad.cases import priors
from breastcad.export import findings, report, text
from breastcad.imaging.kinds import Modality
from breastcad.reading.examination import edits
from breastcad.reading.examination.lesions import DISAGREE, Lesion, sighting_score
from breastcad.reading.result.call import Listed
from breastcad.reading.result.headline import percent
from breastcad.reading.result.reading import Reading
from breastcad.templating import render
from breastcad.ui.state.open_case import OpenCase, OpenExamination
from breastcad.ui.state.open_list import OpenList

_HINTS = {"size": "as outlined", "distance from the nipple": "with its unit"}
_MEASURED = "measured by the sonographer. The size here is the outline's"
_MOST_BUTTONS = 3  # for joining; with more findings there is a menu


def finding_list(tab: OpenList, case: OpenCase, editable: bool = True) -> str:
    assert case.breast is not None and tab.call is not None
    latest = {lesion.key: lesion for lesion in tab.call.lesions}  # with their priors' sizes
    rows = [
        _row(case, latest[lesion.key])
        | {"controls": editable and lesion is case.selected and _controls(tab, case, lesion)}
        for lesion in case.breast.lesions
        if not lesion.deleted
    ]
    return render(
        "app/findings.html",
        rows=rows,
        apart=editable and _why_group(case),
        deleted=[(lesion.key, lesion.number) for lesion in case.breast.lesions if lesion.deleted],
        caveats=map(findings.unseen_caveat, case.breast.summaries),
    )


def _why_group(case: OpenCase) -> str:
    assert case.breast is not None
    if len(main := edits.main_lesions(case.breast)) < 2:
        return ""
    scores = [lesion.score for lesion in main if lesion.score is not None]
    *first, last = (str(lesion.number) for lesion in main)
    apart = f"Findings {', '.join(first)} and {last} are on different images"
    if scores and max(scores) - min(scores) >= DISAGREE:
        least, most = percent(min(scores)), percent(max(scores))
        return f"{apart}, and disagree: from {least} to {most}."
    return f"{apart}. If they are one lesion, it gets one score."


def _row(case: OpenCase, lesion: Lesion) -> dict[str, Any]:
    assert case.breast is not None
    selected = bool(case.selected and case.selected.key == lesion.key)
    own = [listed.finding for _, listed in lesion.summaries]
    lines = {"small": "Rejected by the reader."}
    if not lesion.rejected:
        done = (findings.readers_part(listed) for _, listed in lesion.summaries)
        parts = "; ".join(dict.fromkeys(each for part in done for each in part.split("; ") if each))
        measured = _MEASURED * any(each.measured for each in own)
        terms = (f"{k}: {v}" for each in lesion.modalities for k, v in _in_order(lesion, each))
        change = report.change_of(lesion, case.examination.saved.fact("date"))
        lines = {
            "brief": " · ".join(filter(None, (_where(case, lesion), _standing(lesion)))),
            "disagrees": text.sentence(report.disagreement_of(lesion)),
            "terms": text.sentences_of(["; ".join(terms), change]),
            "small": text.sentences_of([measured, parts and f"the reader {parts}"]),
        }
    styles = {
        "selected": selected,
        "rejected": lesion.rejected,
        "possible": lesion.possible,
        "non-enhancing": all(each.non_enhancing for each in own),
    }
    style = " ".join(name for name, holds in styles.items() if holds)
    facts = {"key": lesion.key, "number": lesion.number, "selected": selected}
    return facts | {"style": style, "lines": lines}


def _in_order(lesion: Lesion, modality: Modality) -> list[tuple[str, str]]:
    terms = lesion.terms(modality)
    return [(name, terms[name]) for name in FINDING_FIELDS[modality] if name in terms]


def _where(case: OpenCase, lesion: Lesion) -> str:
    """Its size, and the images that it is on wherever that could be in doubt."""
    assert case.breast is not None
    if len(case.breast.readings) == 1:
        return findings.measured_size(*lesion.sightings[0])
    size = next(filter(None, map(lesion.size_mm, lesion.modalities)), None)
    names = [image.view or case.examination.labels[image.file] for _, image in lesion.marks]
    images = ", ".join(sorted(names)) if len(names) < 4 else f"{len(names)} images"
    return f"{findings.millimetres(size)} on {images}" if size else f"on {images}"


def _standing(lesion: Lesion) -> str:
    if len(lesion.sightings) == 1:
        return text.standing(*lesion.summaries[0])
    return report.score_of(lesion, counted=False)


def _controls(tab: OpenList, case: OpenCase, lesion: Lesion) -> dict[str, Any]:
    assert case.breast is not None
    own, joinable = (
        case.examination,
        [x for x in case.breast.lesions if not edits.why_not_one(lesion, x)],
    )
    buttons = _buttons(case, lesion)
    if len(joinable) <= _MOST_BUTTONS:
        buttons += [(f"Join with {other.number}", "join", other.key) for other in joinable]
        joinable = []
    others = {x.key: f"{x.number}: {_where(case, x)}" for x in joinable}
    images = {
        own.id_of(listed.finding.marks[0].file): _image_and_score(own, reading, listed)
        for reading, listed in lesion.sightings
    }
    fields = {
        modality: [
            (name, terms, lesion.terms(modality).get(name, ""), _HINTS.get(name, ""))
            for name, terms in FINDING_FIELDS[modality].items()
        ]
        for modality in lesion.modalities
    }
    earlier, linked = _in_priors(tab, lesion)
    return {
        "buttons": buttons,
        "images": images if len(images) > 1 else {},
        "others": {"": "Same lesion as…"} | others,
        "priors": {"": "Not linked to a prior"} | ({} if lesion.rejected else earlier),
        "linked": linked,
        "hidden_prior": any(each.hidden for each in tab.priors),
        "fields": {} if lesion.rejected else fields,
        "categories": CATEGORIES,
        "category": lesion.category or "",
    }


def _image_and_score(own: OpenExamination, reading: Reading, listed: Listed) -> str:
    name = "CESM" if reading.images[0].view else own.labels[reading.images[0].file].capitalize()
    score = sighting_score(reading, listed)
    return name if score is None else f"{name}: {percent(score)}"


def _buttons(case: OpenCase, lesion: Lesion) -> list[tuple[str, str, str]]:
    listed = [each for _, each in lesion.summaries]
    is_edited = not lesion.pointed and any(map(findings.readers_part, listed))
    buttons = {
        "confirm": (lesion.possible or lesion.unconfirmed_mass) and "Confirm as a lesion",
        "restore" if lesion.rejected else "reject": "Restore"
        if lesion.rejected
        else not lesion.pointed and "Reject",
        "delete": "Delete",
        "redraw": not lesion.rejected and "Redraw outline",
        "reset": is_edited and not lesion.rejected and "As the model had it",
    }
    own = [(label, verb, "") for verb, label in buttons.items() if isinstance(label, str)]
    if len(lesion.places) > 1 and not lesion.rejected:
        here = case.lesions[lesion].finding.marks
        for mark in here if len(lesion.sightings) > 1 else here[-1:]:
            label = f"Take {case.examination.labels[mark.file]} out"
            label = label if len(lesion.sightings) > 1 else "Split views"
            own.append((label, "split", case.examination.id_of(mark.file)))
    return own


def _in_priors(tab: OpenList, lesion: Lesion) -> tuple[dict[str, str], str]:
    """The findings that it could be, and the one that it is linked to."""
    options, linked = {}, ""
    for visit in (each for each in tab.priors if not each.hidden):
        for earlier in visit.saved.call.lesions:
            if priors.could_be(lesion, earlier):
                size = priors.as_prior(visit.saved, earlier, lesion).size_mm
                words = f"{visit.date or 'Prior'}: finding {earlier.number}"
                options[f"{visit.saved.id} {earlier.key}"] = words + (
                    f", {size:.0f} mm" if size else ""
                )
        is_its = lesion.prior and lesion.prior.examination == visit.saved.id
        if is_its and lesion.prior and (its := priors.lesion_of(visit.saved, lesion.prior)):
            linked = f"{visit.saved.id} {its.key}"
    return options, linked
