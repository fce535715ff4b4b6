"""Each paper's page, and docs/reproduction.md, follow from what the runs wrote."""

import re
from pathlib import Path

import numpy as np
import pytest

from breastcad.evaluation import papers
from breastcad.evaluation.card import with_interval
from breastcad.imaging.kinds import Kind
from breastcad.imaging.phantoms import cesm_phantom, ultrasound_phantom
from breastcad.imaging.scan import View
from breastcad.models.bundles import bundle
from breastcad.models.bundles.headline import area
from breastcad.preprocessing.papers import paper_square

PAGE = (Path(__file__).parents[2] / "docs/reproduction.md").read_text("utf-8")
IN_FULL = (Path(__file__).parents[2] / "breastcad/training/papers/README.md").read_text("utf-8")
each_paper = pytest.mark.parametrize("paper", papers.PAPERS, ids=lambda paper: paper.replica)


def card(name):
    return bundle.open_bundle(name, ()).card


@each_paper
def test_every_cell_has_a_figure_and_its_data(paper):
    for row in paper.table():
        assert len(row.cells) == len(papers.COLUMNS)
        assert all(re.match(r"\d", cell.figure) and cell.data for cell in row.cells), row


@each_paper
def test_the_docs_open_with_the_same_table(paper):
    assert papers.table_markdown(paper.table()) in PAGE


def test_breastcads_column_is_read_from_its_card():
    ours = card(bundle.ULTRASOUND)
    (row,) = (row for row in papers.ULTRASOUND.table() if row.measure.endswith("BUS-BRA"))
    assert row.cells[-1].figure == area(ours.estimate(ours.figures["auc among lesions/BUS-BRA"]))


def test_the_shipped_replica_comes_from_the_run_that_is_shown():
    stated, shown = card("ultrasound-paper").metrics, papers.run_metrics("ultrasound-paper-cpu")
    assert stated and stated == {section: shown[section] for section in stated}


def test_every_interval_to_three_places_in_the_docs_is_a_runs():
    runs = [papers.run_metrics(path.stem) for path in papers.RUNS.glob("*.json")]
    stated = {with_interval(x) for run in runs for rows in run.values() for x in rows.values()}
    quoted = re.findall(r"-?\d\.\d{3} \(-?[\d.]+ to -?[\d.]+\)", PAGE + IN_FULL)
    assert len(quoted) >= 20 and set(quoted) <= stated


@pytest.mark.parametrize(
    ("kind", "pixels", "count"),
    [
        (Kind.ULTRASOUND, ultrasound_phantom(True, 0), 2),
        (Kind.LOW_ENERGY, cesm_phantom(Kind.LOW_ENERGY, View.CC, True), 4),
    ],
)
def test_the_stages_end_with_what_the_replica_reads(kind, pixels, count):
    paper = papers.paper_for(kind)
    stages, size = paper.stages(pixels), card(paper.replica).classifier.members[0].size
    assert len({stage.pixels.tobytes() for stage in stages}) == count
    assert np.array_equal(stages[-1].pixels, paper_square(pixels, kind, size)[0])
