"""A Reading in words, for the page, the terminal, the PDF and pasting into a report."""

from collections.abc import Iterable

from breastcad import birads
from breastcad.birads import ASSESSMENTS, RECOMMENDATIONS
from breastcad.calibration.decisions import point_label
from breastcad.export import findings
from breastcad.reading.result.call import Listed, Verdict
from breastcad.reading.result.headline import percent, rounded, tumorous
from breastcad.reading.result.reading import NOTICE, Reading
from breastcad.reading.result.record import READ


def sentence(words: str) -> str:
    return words and words[0].upper() + words[1:] + "." * (not words.endswith("."))


def heading(reading: Reading) -> str:
    modality = reading.modality.traits.heading if reading.modality else ""
    return ", ".join(
        filter(None, (modality, reading.side and f"{reading.side.name.lower()} breast"))
    )


def title(reading: Reading) -> str:
    return f"{reading.case} ({heading(reading)})" if reading.modality else reading.case


def score(reading: Reading) -> str:
    """The verdict's probability; empty where nothing is marked."""
    if given := reading.classification:
        return f"{rounded(given.probabilities[given.predicted])} {given.predicted}"
    if not (verdict := reading.call.verdict):
        return ""
    if reading.classes:
        return tumorous(reading.classes["tumorous"])
    if reading.call.band is None:
        return f"if this is a lesion: {percent(verdict.malignant_if_lesion)} malignant"
    return f"{percent(verdict.malignant)} malignant"


def three_ways(verdict: Verdict) -> dict[str, tuple[float, str]]:
    """Normal, benign and malignant: each one's share, and that share in words."""
    normal, benign = 1 - verdict.abnormal, verdict.abnormal - verdict.malignant
    return {
        "normal": (normal, rounded(normal) if normal else "0%"),  # nothing, on a person's word
        "benign": (benign, rounded(benign)),
        "malignant": (verdict.malignant, percent(verdict.malignant)),
    }


def shares(reading: Reading) -> dict[str, tuple[float, str]]:
    """What the bar is divided into: the model's classes, or else the verdict's three."""
    if classes := reading.classes:
        order = sorted(classes, key=lambda name: (name != "normal", name))
        own = {name: (classes[name], rounded(classes[name])) for name in order}
        return own if reading.classification or classes["normal"] else {}
    return three_ways(reading.call.verdict) if reading.call.verdict else {}


def uncertainty(reading: Reading) -> str:
    """Of the probability that the result leads with."""
    call, given = reading.call, reading.classification
    if call.class_uncertainty:
        spread = call.class_uncertainty[given.predicted if given else "tumorous"]
    else:
        spread = call.verdict.spread if call.verdict else 0
    return f"uncertainty ±{100 * spread:.1f} points"


def other_results(reading: Reading) -> list[str]:
    """What another model, or another head, says beside the verdict."""
    lines = []
    if result := reading.low_energy:
        spread = f"±{100 * result.uncertainty:.1f} points"
        lines.append(f"Low-energy images: {tumorous(result.probabilities.abnormal)} ({spread}).")
    if (given := reading.classification) and given.birads and given.predicted != "normal":
        each = ", ".join(f"{name} at {rounded(share)}" for name, share in given.birads.items())
        likeliest = max(given.birads, key=given.birads.__getitem__)
        lines.append(f"Its BI-RADS classifier, for a lesion, gives {likeliest} ({each}).")
    return lines


def suggestion(reading: Reading) -> str:
    """The suggested category and its band; empty where the model suggests none."""
    call = reading.call
    if call.category is None or call.band is None:
        return ""
    return f"BI-RADS {call.category} ({birads.BAND_RANGES[call.band]})"


def standing(reading: Reading, listed: Listed) -> str:
    """A finding's own probability, or else its rank; empty where that would only repeat."""
    call = reading.call
    if listed.finding.non_enhancing:
        return "non-enhancing: marked on the low-energy image only"
    if not listed.stands or reading.rules is None:
        return ""
    if listed.probability is None or listed.malignant_if_lesion is None:
        rank = f"rank {listed.rank} of {len(call.standing)}" * (len(call.standing) > 1)
        return ", ".join(filter(None, ("possible" * listed.possible, rank)))
    alone = len(call.findings) == 1
    if listed.possible:
        chance = f"; if this is a lesion: {percent(listed.malignant_if_lesion)} malignant"
        return "possible" + chance * (not alone)
    return "" if alone else f"{percent(listed.probability)} malignant"


def opinions(reading: Reading) -> list[str]:
    if not (opinion := reading.opinion):
        return []
    lines = [f"Reader's first opinion: BI-RADS {opinion.first}. {_comparison(reading)}".strip()]
    if opinion.final:
        lines.append(f"Final opinion: BI-RADS {opinion.final}.")
    return [*lines, *_with_the_reader(reading)]


def assessment(reading: Reading) -> str | None:
    """The reader's latest category, or else the model's suggestion."""
    return reading.final_opinion or reading.first_opinion or reading.call.category


def report_sections(reading: Reading) -> dict[str, list[str]]:
    """The report's paragraphs, under their headings."""
    if reading.status != READ:
        return {"": [reading.summary]}
    category = assessment(reading)
    advice = RECOMMENDATIONS[category[0]] if category else "Awaits the reader's assessment."
    if category in ("1", "2", "3") and reading.suspicious:
        advice += " This follows the reader's category; the model flags the case."
    sections = {
        "Findings": _findings(reading),
        "Assessment": _assessment(reading),
        "Recommendation": [advice],
        "": [f"Note: {warning}" for warning in reading.warnings],
    }
    return {name: lines for name, lines in sections.items() if lines}


def report_text(reading: Reading) -> str:
    """Only its first line names the case. It has no date, so one reading always gives one text."""
    return laid_out(title(reading), report_sections(reading), f"{signature([reading])} {NOTICE}.")


def signature(readings: Iterable[Reading]) -> str:
    used = (x for r in readings for x in (r.model, r.low_energy and r.low_energy.model) if x)
    models = " and ".join(dict.fromkeys(used))
    return f"BreastCAD, model {models}." if models else "BreastCAD."


def laid_out(first_line: str, sections: dict[str, list[str]], last_line: str) -> str:
    blocks = ["\n".join(filter(None, (name.upper(), *lines))) for name, lines in sections.items()]
    body = "\n\n".join([*blocks, last_line])
    return f"{' '.join(first_line.splitlines())}\n{body}"


def _reported(reading: Reading) -> list[Listed]:
    """A place that the reader pointed at and then rejected was never anybody's finding."""
    return [x for x in reading.call.findings if not (x.finding.pointed and x.finding.rejected)]


def _findings(reading: Reading) -> list[str]:
    listed = _reported(reading)
    lines = [
        f"{name.capitalize()}: {term or 'not stated'} (set by the reader)."
        for name, term in reading.reader_fields.items()
    ]
    lines += [
        f"{name.capitalize()}: {term} (the model's suggestion)."
        for name, term in reading.suggested_fields.items()
        if name not in reading.reader_fields
    ]
    lines += [
        f"Sizes on {file} use a scale that the reader set: {scale:.3g} mm a pixel."
        for file, scale in reading.reader_scales.items()
    ]
    if reading.only_marks:
        # These marks are no findings, so they share a line with the headline that says so.
        own = [each for each in listed if not findings.readers_part(each)]
        places = ", ".join(f"{x.number} {findings.measured_size(reading, x)}" for x in own)
        lines.append(sentences_of([f"Model: {reading.summary}", places and f"marked: {places}"]))
        listed = [each for each in listed if each not in own]
    elif not listed:
        lines.append(f"Model: {reading.summary}")
    lines += [f"Finding {each.number}: {_finding(reading, each)}" for each in listed]
    return list(filter(None, [*lines, findings.unseen_caveat(reading)]))


def _finding(reading: Reading, listed: Listed) -> str:
    if listed.finding.rejected:
        return "Rejected by the reader."
    own, part = standing(reading, listed), findings.readers_part(listed)
    size, terms = findings.measured_size(reading, listed), findings.terms(reading, listed)
    described = size, findings.MEASURED * listed.finding.measured, terms
    return sentences_of([*described, own and f"model: {own}", part and f"the reader {part}"])


def _assessment(reading: Reading) -> list[str]:
    opinion, suggested = reading.opinion, suggestion(reading)
    if opinion is None:
        lines = [
            f"{suggested}, as the model suggests. The reader has recorded no category."
            if suggested
            else "The reader has recorded no category, and the model suggests none."
        ]
    else:
        category = opinion.final or opinion.first
        beside = f"The model suggests {suggested or 'no category'}."
        lines = [f"BI-RADS {category}, {ASSESSMENTS[category]} (the reader's category). {beside}"]
        if opinion.final:
            lines.append(opinions(reading)[0])
        elif comparison := _comparison(reading):
            lines[0] += f" {comparison}"
    # Where nothing is listed, the headline has been given as the findings.
    headline = reading.summary if reading.rules and _reported(reading) else ""
    if said := sentences_of([headline, *_numbers(reading)]):
        lines.append(f"Model: {said}")
    return [*lines, *other_results(reading), *_with_the_reader(reading)]


def _numbers(reading: Reading) -> list[str]:
    words = {name: share for name, (_, share) in shares(reading).items()}
    flag = f"flagged at the {point_label(reading.operating_point)} operating point"
    flag *= bool(reading.suspicious and reading.thresholds)
    if reading.classes and words:
        each = ", ".join(f"{name} {share}" for name, share in words.items())
        return [f"{each} ({uncertainty(reading)})", flag]
    if not words:
        return [flag]
    if reading.call.band is None:
        return [score(reading), f"normal tissue is more likely, at {words['normal']}"]
    others = ", ".join(f"{name} {words[name]}" for name in ("normal", "benign"))
    return [f"{score(reading)} ({uncertainty(reading)}); {others}", flag]


def _comparison(reading: Reading) -> str:
    """Of the first opinion with the model."""
    if not (opinion := reading.opinion):
        return ""
    if opinion.agrees is None:
        verdict = ""
    elif not reading.call.standing:
        verdict = f"the model marks {'no enhancement' if reading.call.non_enhancing else 'nothing'}"
    else:
        verdict = (
            "the model agrees" if opinion.agrees else f"the model's estimate is {opinion.model_is}"
        )
    seen = "the reader had seen the model's reading first" if opinion.model_seen else ""
    return sentences_of([seen, verdict])


def _with_the_reader(reading: Reading) -> list[str]:
    if not (opinion := reading.opinion):
        return []
    combined = ""
    if opinion.combined is not None:
        combined = f"first opinion and model together: {percent(opinion.combined)} malignant"
    return list(filter(None, [sentences_of([combined, opinion.note])]))


def sentences_of(parts: Iterable[str]) -> str:
    return " ".join(sentence(part) for part in parts if part)
