"""A breast's lesions, the worst first, with the selected one's controls; and its faint marks."""

from typing import Any

from breastcad.birads import CATEGORIES, FINDING_FIELDS
from breastcad.export import appendix, prose, text
from breastcad.imaging.kinds import Modality
from breastcad.reading.examination import edits, growth
from breastcad.reading.examination.breast import Breast
from breastcad.reading.examination.geometry import POSITION, lettered_terms
from breastcad.reading.examination.lesions import DISAGREE, Lesion, sighting_score
from breastcad.reading.result.headline import percent
from breastcad.reading.result.marks import same_place
from breastcad.reading.result.record import Mark
from breastcad.templating import render
from breastcad.ui.state.open_case import OpenCase, worst_first
from breastcad.ui.state.open_list import OpenList

_HINTS = {"size": "in mm", "distance from the nipple": "in cm"}
_MOST_BUTTONS = 2  # for joining; with more findings there is a menu


def finding_list(tab: OpenList, case: OpenCase, editable: bool = True) -> str:
    assert case.breast is not None
    every = worst_first(case.breast.lesions)
    faint = [lesion for lesion in every if is_faint(lesion, case.breast)]
    rejected = [lesion for lesion in every if lesion.rejected]

    def rows(lesions: list[Lesion]) -> list[dict[str, Any]]:
        return [
            _row(case, each)
            | {"controls": editable and each is case.selected and _controls(tab, case, each)}
            for each in lesions
        ]

    return render(
        "app/findings.html",
        rows=rows([lesion for lesion in every if lesion not in (*faint, *rejected)]),
        faint=rows(faint),
        rejected=rows(rejected),
        faint_words=f"{prose.counted(len(faint), 'faint mark')}, likely normal",
        has_fainter=bool(fainter_marks(case)),
        editable=editable,
        offer=editable and _offer_to_join(case),
    )


def is_faint(lesion: Lesion, breast: Breast) -> bool:
    """One that would be the breast's only flagged finding is listed with the lesions."""
    if not lesion.possible or lesion.is_lesion or lesion.rejected:
        return False
    return not lesion.flagged or any(x.is_lesion and x.flagged for x in breast.lesions)


def fainter_marks(case: OpenCase) -> list[Mark]:
    """The places that the model weighed and passed over. They are in no count."""
    marks = (mark for listed in case.worked.call.faint for mark in listed.finding.marks)
    taken = [mark for listed in case.lesions.values() for mark in listed.finding.marks]
    return [x for x in marks if x.outline and not any(same_place(x, mark) for mark in taken)]


def why(case: OpenCase) -> str:
    """The worst lesion, in the lexicon's words."""
    assert case.breast is not None
    worst = next(iter(worst_first(case.breast.lesions)), None)
    if worst is None or not worst.is_lesion:
        return ""
    classes = case.worked.classes or {}
    if classes.get("tumorous") == 1 and not worst.accepted:  # the reader's word is on another
        return ""
    is_scored = worst.score is not None or bool(classes)
    if worst.modalities == [Modality.CESM] and is_scored and not worst.accepted:
        return f"The score is the whole breast's, and rests on finding {worst.number}."
    return f"Finding {worst.number} is {prose.described(worst, worst.modalities[-1])}."


def _offer_to_join(case: OpenCase) -> tuple[str, str] | None:
    """The question, and the keys of the findings that it is about."""
    assert case.breast is not None
    if not (lesions := edits.likely_one(case.breast)):
        return None
    words = f"Are findings {prose.listed([str(each.number) for each in lesions])} one lesion?"
    scores = [lesion.score for lesion in lesions if lesion.score is not None]
    if scores and max(scores) - min(scores) >= DISAGREE:
        words += " Their scores lie far apart."
    return words, " ".join(lesion.key for lesion in lesions)


def _row(case: OpenCase, lesion: Lesion) -> dict[str, Any]:
    selected, modality = lesion is case.selected, lesion.modalities[-1]
    what = prose.named(lesion, modality) if lesion.is_lesion else _not_a_lesion(lesion)
    score = "" if lesion.score is None or lesion.rejected else percent(lesion.score)
    facts = [prose.size_of(lesion, modality), _place(lesion), _images(case, lesion)]
    facts += [_readers_word(lesion), appendix.disagreement_of(lesion)]
    styles = {
        "selected": selected,
        "rejected": lesion.rejected,
        "possible": not lesion.is_lesion,
        "non-enhancing": all(listed.finding.non_enhancing for _, listed in lesion.summaries),
    }
    return {
        "key": lesion.key,
        "number": lesion.number,
        "selected": selected,
        "style": " ".join(name for name, holds in styles.items() if holds),
        "what": text.capital(what),
        "score": f"{score} if real" if score and lesion.possible else score,
        "facts": " · ".join(filter(None, facts)),
        "growth": prose.growth_of(lesion),
    }


def _place(lesion: Lesion) -> str:
    place = prose.place_of(lesion)
    if lesion.is_placed_apart:
        return ", ".join(filter(None, (place, "its images name different places")))
    lettered = lettered_terms([image for _, image in lesion.marks])
    typed = {name for _, listed in lesion.summaries for name in listed.finding.reader_terms}
    if lettered and typed.isdisjoint([*POSITION, *lettered]):
        return f"{place} (read from the image)"
    return place


def _not_a_lesion(lesion: Lesion) -> str:
    if lesion.rejected:
        return "rejected"
    if not lesion.unconfirmed_mass:
        return "a possible lesion"
    if any(listed.finding.enhancement_not_assessed for _, listed in lesion.summaries):
        return "a possible mass; enhancement is not assessed in this view"
    return "a possible mass, without enhancement"


def _readers_word(lesion: Lesion) -> str:
    if lesion.category:
        return f"your BI-RADS {lesion.category}"
    if lesion.pointed:
        return "marked by you"
    return "confirmed" if lesion.accepted else ""


def _images(case: OpenCase, lesion: Lesion) -> str:
    """Empty where the breast has only one."""
    assert case.breast is not None
    if len(case.breast.files) == 1:
        return ""
    labels = case.examination.labels
    shown = dict.fromkeys(
        labels[file] for file in labels if any(m.file == file for m, _ in lesion.marks)
    )
    return f"on {prose.listed(list(shown))}" if len(shown) < 4 else f"on {len(shown)} images"


def _controls(tab: OpenList, case: OpenCase, lesion: Lesion) -> dict[str, Any]:
    assert case.breast is not None
    if lesion.rejected:
        return {"buttons": [("Restore", "restore", "")], "others": {}, "priors": {}, "more": None}
    buttons = [] if lesion.accepted else [("Confirm", "confirm", "")]
    buttons.append(("Reject", "reject", ""))
    others = [x for x in case.breast.lesions if not edits.why_not_one(lesion, x)]
    if len(others) <= _MOST_BUTTONS:
        buttons += [(f"Join with {other.number}", "join", other.key) for other in others]
        others = []
    earlier, linked = _in_priors(tab, lesion)
    return {
        "buttons": buttons,
        "others": {x.key: f"Finding {x.number}, {_images(case, x)}" for x in others},
        "priors": earlier,
        "linked": linked,
        "more": _more(tab, case, lesion),
    }


def _more(tab: OpenList, case: OpenCase, lesion: Lesion) -> dict[str, Any]:
    own, buttons = case.examination, [("Redraw outline", "redraw", "")]
    if len(lesion.places) > 1:
        marks = case.lesions[lesion].finding.marks
        buttons += [(f"Take {own.labels[x.file]} out", "split", own.id_of(x.file)) for x in marks]
    if lesion.accepted and not lesion.pointed:
        buttons.append(("As the model had it", "reset", ""))
    if len(lesion.sightings) > 1:
        for reading, listed in lesion.sightings:
            file, score = listed.finding.marks[0].file, sighting_score(reading, listed)
            label = text.capital(own.labels[file])
            if score is not None:
                label += f": {percent(score)}"
            buttons.append((label, "select", own.id_of(file)))
    fields = {
        modality: [
            (name, terms, lesion.terms(modality).get(name, ""), _HINTS.get(name, ""))
            for name, terms in FINDING_FIELDS[modality].items()
        ]
        for modality in lesion.modalities
    }
    return {
        "buttons": buttons,
        "fields": fields,
        "categories": CATEGORIES,
        "category": lesion.category or "",
        "hidden_prior": any(each.hidden for each in tab.priors),
    }


def _in_priors(tab: OpenList, lesion: Lesion) -> tuple[dict[str, str], str]:
    """The findings that it could be, and the one that it is linked to."""
    options = {}
    for visit in (each for each in tab.priors if not each.hidden):
        for earlier in (x for x in visit.saved.call.lesions if growth.could_be(lesion, x)):
            size = prose.size_of(earlier, earlier.modalities[-1])
            words = (f"{visit.date or 'Prior'}: finding {earlier.number}", size)
            options[f"{visit.saved.id} {earlier.key}"] = ", ".join(filter(None, words))
    link = lesion.comparison
    return options, f"{link.examination} {link.lesion}" if link else ""
