"""Give each file of a command, a route or a Python call the id of its examination."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from breastcad.disk import content_of, digest_of
from breastcad.imaging import limits
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.load import peek_tags
from breastcad.notes import Note, Why
from breastcad.reading.sorting.identifiers import PatientIdentifiers, identifiers_of
from breastcad.reading.sorting.visits import Visit, are_named_apart, examinations_of


def in_examinations(
    sources: Sequence[Source], presumed: bool = False, stated: Sequence[str] = ()
) -> list[Source]:
    """`presumed`: they were given as one patient's. `stated`: the user's own group for each."""
    upload = "one" if presumed else ""
    known = [
        replace(identifiers_of(source, peek_tags(source.path)), presumed=upload, stated=group)
        for source, group in zip(sources, stated or [""] * len(sources), strict=True)
    ]
    placed = list(sources)
    repeats: Counter[str] = Counter()
    for visit in examinations_of([Visit({n: each}) for n, each in enumerate(known)]):
        first = min(visit.images, key=lambda n: (known[n].study, sources[n].name))
        mark = _mark_of(sources[first], known[first])
        repeats[mark] += 1
        examination = digest_of([mark, repeats[mark]], 16)
        apart = Note(Why.KEPT_APART, (visit.why_apart,)) if visit.why_apart else None
        for n in visit.images:
            doubted = any(are_named_apart(known[n], other) for other in visit.images.values())
            placed[n] = replace(sources[n], examination=examination, apart=apart, doubted=doubted)
    return placed


def _mark_of(source: Source, known: PatientIdentifiers) -> str:
    """The same in every run, and nothing from which the patient could be found."""
    with contextlib.suppress(OSError, ValueError):
        if not known.study and source.path.is_file():
            small = source.path.stat().st_size <= limits.FILE_BYTES
            return f"{source.name} {small and content_of(source.path)}"
    return known.study or source.name
