import re

import numpy as np
import pytest

from breastcad.imaging.kinds import Kind
from breastcad.training.datasets.cesm import breasts_of, load_cesm
from breastcad.training.datasets.ultrasound import load_bus_bra, load_busi, load_ultrasound
from breastcad.training.papers.cesm import patient_splits
from breastcad.training.papers.ultrasound import make_splits
from breastcad.training.splits import assign_folds


def crosses(split, cases):
    parts = [{cases[row].group for row in rows} for rows in vars(split).values()]
    return len(set.union(*parts)) < sum(map(len, parts))


def test_every_listed_duplicate_shares_a_fold_and_the_official_folds_are_kept(data):
    samples = load_ultrasound(data)
    folds = assign_folds(samples, 5, seed=0)
    fold_of = {sample.name: folds[sample.group] for sample in samples}
    listed = (data / "busi/dataset_comment_list.csv").read_text("utf-8-sig").splitlines()
    groups = [re.findall(r"\w+ \(\d+\)", line) for line in listed]
    assert sum(len(names) > 1 for names in groups) > 100
    assert all(len({fold_of.get(name) for name in names}) <= 1 for names in groups)
    assert all(fold_of[s.name] == s.fold for s in samples if s.source == "BUS-BRA")
    assert sum(s.scored for s in samples if s.source == "BUSI") == 450


def test_the_cesm_papers_splits_never_part_a_patient(data):
    breasts = breasts_of(load_cesm(data, Kind.RECOMBINED))
    splits = patient_splits(breasts, 5, seed=0)
    assert not any(crosses(split, breasts) for split in splits)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(484))


@pytest.mark.parametrize("load", [load_busi, load_bus_bra])
@pytest.mark.parametrize("leaky", [False, True])
def test_only_the_ultrasound_papers_own_split_leaks(load, leaky, data):
    samples = load(data)
    splits = make_splits(samples, [sample.label for sample in samples], leaky, seed=0)
    assert any(crosses(split, samples) for split in splits) == leaky


def test_a_label_table_saved_by_excel_reads_the_same(data, tmp_path):
    for name in ("Images", "Masks", "5-fold-cv.csv"):
        (tmp_path / name).symlink_to(data / "bus-bra" / name)
    lines = [
        line.split(",")[:6] for line in (data / "bus-bra/bus_data.csv").read_text().splitlines()
    ]
    lines[0] = [f" {name.upper()} " for name in lines[0]]
    text = "BUS-BRA\n\n" + "\r\n".join(
        ";".join(cells).replace(";benign", ";Benign") for cells in lines
    )
    (tmp_path / "bus_data.csv").write_text(text, "utf-8-sig")
    saved, clean = (
        [(s.name, s.label, s.group, s.fold) for s in load_bus_bra(f)] for f in (tmp_path, data)
    )
    assert saved == clean
