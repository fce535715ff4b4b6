"""The guard's card, computed from its table of predictions."""

import pandas as pd
from matplotlib.figure import Figure

from breastcad.evaluation import plots
from breastcad.evaluation.metrics import defined
from breastcad.imaging.kinds import MAMMOGRAMS, Kind
from breastcad.imaging.scan import View
from breastcad.models.bundles.card import Metrics
from breastcad.models.defects import DEFECTS
from breastcad.models.guard import KINDS
from breastcad.reading.inference.identify import SURE_OF_VIEW
from breastcad.training.cards.figures import Section, share
from breastcad.training.datasets.other_organs import CAROTID
from breastcad.training.features import ALTERED, PLAIN
from breastcad.training.guard.defects import TINTED
from breastcad.training.guard.pictures import ORDINARY, OTHER_ORGAN, PHOTOGRAPHED, WRONG

CAUGHT = "Wrong inputs refused, with their tags stripped"
NOT_BREAST_IMAGES = "All of those together"
WRONG_KIND = "Mammograms that are read as the wrong kind, from pixels alone"
ORDINARY_AS_RECOMBINED = "DMID as recombined, by a guard that learnt its other blocks of numbers"
BY_BLOCKS = "read as, by blocks"  # a column
READ, CAUTIONED, REFUSED = "read", "cautioned", "refused"  # a caution always defers


def summarise(table: pd.DataFrame) -> Metrics:
    plain = table[table.version == PLAIN]
    real, wrong = plain[plain.kind.isin(KINDS)], plain[plain.kind == WRONG]
    mammograms, scans = real[real.kind.isin(MAMMOGRAMS)], real[real.kind == Kind.ULTRASOUND]
    is_scan = table.kind == Kind.ULTRASOUND
    own_tab = table["in ultrasound"].where(is_scan, table["in cesm"])
    other_tab = table["in cesm"].where(is_scan, table["in ultrasound"])
    tabs = table[["in ultrasound", "in cesm"]]
    always_refused = (tabs == REFUSED).all(axis=1)
    ever_confident = (tabs == READ).any(axis=1)

    sets = {f"{source}, {kind}": rows for (source, kind), rows in real.groupby(["source", "kind"])}
    sets["All"] = real
    sets["Copies with another zoom, contrast and framing"] = table[
        table.kind.isin(KINDS) & (table.version == ALTERED)
    ]
    organs = {
        f"{source}, altered copies" if version == ALTERED else str(source): rows
        for (source, version), rows in table[table.kind == OTHER_ORGAN].groupby(
            ["source", "version"], sort=False
        )
    }
    unlearnt = share(plain[plain.source == CAROTID], table["if never learnt"] == READ)
    return defined(
        {
            "Real images refused": {n: share(rows, own_tab == REFUSED) for n, rows in sets.items()},
            "Real images that the guard defers": {
                name: share(rows, own_tab == CAUTIONED) for name, rows in sets.items()
            },
            "Other organs, untagged, neither refused nor deferred": {
                name: share(rows, ever_confident) for name, rows in organs.items()
            }
            | {f"{CAROTID}, by a guard that learnt no necks": unlearnt},
            "Other organs, untagged, refused": {
                name: share(rows, always_refused) for name, rows in organs.items()
            },
            CAUGHT: {str(n): share(rows, always_refused) for n, rows in wrong.groupby("source")}
            | {
                NOT_BREAST_IMAGES: share(wrong, always_refused),
                "Breast ultrasound that is given as CESM": share(scans, other_tab == REFUSED),
                "CESM that is given as ultrasound": share(mammograms, other_tab == REFUSED),
            },
            "Ordinary images that are stopped for a defect": _wrongly_stopped(table),
            "Wrong pictures that are restored, refused or deferred": _by_defect(
                table, own_tab != READ
            ),
            "Wrong pictures whose cause is named": _by_defect(
                table, table.defect == table.version, False
            ),
            "Taken for a photograph of a screen": {
                "Simulated photographs": share(
                    table[table.version == PHOTOGRAPHED], table.judged_photograph
                ),
                "Real images": share(real, table.judged_photograph),
            },
            "Sorting from pixels alone": _sorting(mammograms),
            WRONG_KIND: _wrong_kind(plain),
            "Warnings of other ultrasound modes": _modes(scans),
        }
    )


def is_split(rows: pd.DataFrame) -> pd.Series:
    """BUS-UCLM's own split screens."""
    return (rows.version == PLAIN) & (rows["split screen"] == 1)


def is_ordinary(rows: pd.DataFrame) -> pd.Series:
    return rows.kind.isin([*KINDS, ORDINARY]) & (rows.version == PLAIN) & ~is_split(rows)


def _wrongly_stopped(table: pd.DataFrame) -> Section:
    ordinary, stopped = table[is_ordinary(table)], table.defect.notna()
    section = {str(source): share(rows, stopped) for source, rows in ordinary.groupby("source")}
    tinted = share(table[table.version == TINTED], stopped)
    return section | {"All": share(ordinary, stopped), "Copies with a scanner's tint": tinted}


def _by_defect(table: pd.DataFrame, caught: pd.Series, each_set: bool = True) -> Section:
    section = {}
    for defect in DEFECTS:
        rows, name = table[table.version == defect], defect.replace("_", " ").capitalize()
        section[f"{name}, all sets"] = share(rows, caught)
        if each_set:
            for source, own in rows.groupby("source"):
                section[f"{name}, {source}"] = share(own, caught)
    return section


def _sorting(mammograms: pd.DataFrame) -> Section:
    right_view = mammograms.mlo.where(mammograms.view == View.MLO, 1 - mammograms.mlo)
    return {
        "CESM kind right": share(mammograms, mammograms.judged == mammograms.kind),
        "View right": share(mammograms, right_view > 0.5),
        "Warned of, when given as the wrong view": share(mammograms, right_view > SURE_OF_VIEW),
        "Warned of, when given as the right view": share(mammograms, 1 - right_view > SURE_OF_VIEW),
        "Side right": share(mammograms, mammograms.side == mammograms.judged_side),
    }


def _wrong_kind(plain: pd.DataFrame) -> Section:
    ordinary, low_energy, recombined = (plain[plain.kind == k] for k in (ORDINARY, *MAMMOGRAMS))
    as_recombined, as_low_energy = (plain["read as"] == k for k in MAMMOGRAMS[::-1])
    section = {
        "DMID as recombined, by a guard that learnt none of it": share(ordinary, as_recombined),
        "CDD-CESM's low-energy images as recombined": share(low_energy, as_recombined),
        "Its recombined images as low-energy": share(recombined, as_low_energy),
        "Its recombined images as low-energy, with no warning": share(
            recombined, as_low_energy & (plain["in cesm"] == READ)
        ),
    }
    if BY_BLOCKS not in plain:
        return section
    return {ORDINARY_AS_RECOMBINED: share(ordinary, plain[BY_BLOCKS] == Kind.RECOMBINED)} | section


def _modes(scans: pd.DataFrame) -> Section:
    """Only BUS-UCLM's authors flag these modes; the other sets have no flag either way."""
    doppler, split = scans.judged_doppler, scans.judged_split
    unflagged = scans[(scans.doppler == 0) & (scans["split screen"] == 0)]
    elsewhere = scans[scans.doppler.isna()]
    return {
        "Colour: BUS-UCLM's Doppler images": share(scans[scans.doppler == 1], doppler),
        "Colour: its plain images with calipers": share(
            unflagged[unflagged.calipers == 1], doppler
        ),
        "Colour: all its plain images, which have a body marker": share(unflagged, doppler),
        "Split screen: BUS-UCLM's combined images": share(scans[scans["split screen"] == 1], split),
        "Split screen: its other images": share(scans[scans["split screen"] == 0], split),
        "Split screen: the other sets": share(elsewhere, split),
        "Fan-shaped: all sets": share(scans, scans.judged_sector),
    }


def plot(table: pd.DataFrame) -> Figure:
    figure, (axes,) = plots.panels(1)
    for kind, rows in table[table.version == PLAIN].groupby("kind"):
        axes.hist(rows.distance, 40, range=(0, 1), density=True, histtype="step", label=str(kind))
    plots.finish(axes, "Images that it was not fitted on", "Distance from training data", "Density")
    return figure
