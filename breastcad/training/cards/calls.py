"""Make the app's own call on every row of a prediction table, so that a card measures the app.

A table has a row for each case: an ultrasound image or a breast. Its candidates, the places that
the model considered, are in a second table and carry the case's name.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from breastcad.birads import lexicon_word
from breastcad.calibration.decisions import Decisions
from breastcad.calibration.logistic import logit
from breastcad.reading.inference.cesm import mark_importance
from breastcad.reading.result.advice import combined_estimate
from breastcad.reading.result.call import Call
from breastcad.reading.result.deciding import is_seen, make_call
from breastcad.reading.result.record import Finding, Probabilities, Record

PASSES = "passes"  # a candidate's scores in each MC-dropout pass: a column that is never stored


def weighed(cases: pd.DataFrame, candidates: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """Those cases' candidates, each with its importance; in ultrasound, its probabilities too."""
    found = candidates[candidates.name.isin(cases.name)]
    if _judged_whole(cases):
        own = decisions.probabilities(dict(cases))
        breasts = dict(zip(cases.name, map(decisions.importance, *own.values()), strict=True))
        strongest = found.groupby("name").score.transform("max")
        importance = map(mark_importance, found.name.map(breasts), found.score, strongest)
        return found.assign(importance=list(importance))
    own = decisions.probabilities(dict(found))
    risks = decisions.if_a_lesion(dict(found))
    for column in found.filter(regex="^likeliest "):
        name = str(column).removeprefix("likeliest ")
        pairs = zip(found[column], risks, strict=True)
        is_sure = np.array([decisions.rules.suggests(name, lexicon_word(t), p) for t, p in pairs])
        found = found.assign(**{f"suggested {name}": found[column].where(is_sure)})
    return found.assign(**own, importance=list(map(decisions.importance, *own.values())))


def called(cases: pd.DataFrame, candidates: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """The cases with their calls. The candidates come from `weighed`."""
    rows = []
    for record, category in zip(_records(cases, candidates, decisions), cases.birads, strict=True):
        call = make_call(replace(record, first_opinion=None if pd.isna(category) else category))
        unaided = make_call(record) if call.opinion else call
        assert call.own and call.probabilities
        row: dict[str, Any] = {"abnormal": call.own.abnormal, "malignant": call.own.malignant}
        row |= {"marks": len(call.standing), "deferred": call.defer, "category": unaided.category}
        if not _judged_whole(cases):
            row |= {"if_lesion": _if_lesion(record, call), "look_here": call.look_here}
            row["spread"] = float(np.std(call.own.malignant_passes or 0))
            row["logit_spread"] = float(np.std(logit(call.own.malignant_passes or 0.5)))
        row["doubt"] = float(decisions.rules.doubt(call.own.abnormal, call.own.malignant))
        for point, threshold in call.thresholds.items():
            row[f"called at {point}"] = float(call.probabilities["malignant"] >= threshold)
        # The app withholds this for an unmarked case, but its misses must count in the card.
        first = call.opinion.first if call.opinion else ""
        combined = combined_estimate(decisions.rules, call.own, first)
        if call.opinion and not _judged_whole(cases):
            row["challenged"] = float(call.opinion.model_is == "higher")
        rows.append(row | {"combined": np.nan if combined is None else combined})
    return cases.assign(**pd.DataFrame(rows, cases.index))


def shown(cases: pd.DataFrame, candidates: pd.DataFrame, decisions: Decisions) -> pd.Series:
    """Whether the app marks each candidate. They come from `weighed`."""
    ranked = _ranked(candidates)
    places = ranked.groupby("name").indices
    seen = pd.Series(False, ranked.index)
    for record in _records(cases, candidates, decisions):
        if record.candidates:
            seen.iloc[places[record.case]] = [is_seen(each, record) for each in record.candidates]
    return seen


def _ranked(candidates: pd.DataFrame) -> pd.DataFrame:
    return candidates.sort_values("importance", ascending=False, kind="stable")


def _if_lesion(record: Record, call: Call) -> float:
    """The verdict's `malignant_if_lesion`; with nothing marked, the strongest candidate's."""
    strongest = record.candidates[0].probabilities
    assert strongest is not None
    return call.verdict.malignant_if_lesion if call.verdict else strongest.if_a_lesion.malignant


def _probabilities(row: Mapping[Any, Any], decisions: Decisions) -> Probabilities:
    passes = decisions.probabilities(row[PASSES]).values() if PASSES in row else ()
    return Probabilities(row["abnormal"], row["malignant"], *(tuple(each) for each in passes))


def _judged_whole(cases: pd.DataFrame) -> bool:
    return "presence" in cases


def _records(
    cases: pd.DataFrame, candidates: pd.DataFrame, decisions: Decisions
) -> Iterator[Record]:
    whole = _judged_whole(cases)
    findings: dict[str, list[Finding]] = {name: [] for name in cases.name}
    for row in _ranked(candidates).to_dict("records"):
        terms = {
            str(column).removeprefix("suggested "): lexicon_word(term)
            for column, term in row.items()
            if str(column).startswith("suggested ") and isinstance(term, str)
        }
        probabilities = None if whole else _probabilities(row, decisions)
        findings.get(row["name"], []).append(Finding((), row["importance"], probabilities, terms))
    breasts = map(Probabilities, *decisions.probabilities(dict(cases)).values()) if whole else None
    for name, found in findings.items():
        breast = next(breasts) if breasts else None
        yield Record(name, None, candidates=tuple(found), breast=breast, rules=decisions.rules)
