"""What users stored with an earlier release still opens, and gives that release's numbers."""

import csv
import json
import shutil
from unittest import mock

import pytest

from breastcad.batch import runner
from breastcad.cli import main
from breastcad.export import table
from breastcad.settings import Settings
from breastcad.training.cards.start import continuing
from breastcad.training.recipe import Run, read_recipe
from tests.release.record import FIXTURES, IMAGES, numbers, readings


def assert_same_numbers(reading, expected):
    found = numbers(reading)
    assert found["model"] == expected["model"]
    for name in ("probabilities", "uncertainty", "thresholds"):
        assert found[name] == (expected[name] and pytest.approx(expected[name], abs=0.002))
    if "mark" in expected:
        assert found["mark"] == pytest.approx(expected["mark"], abs=3)


@pytest.mark.parametrize("name", readings())
def test_the_released_bundles_give_the_released_numbers(name, released, pinned):
    assert_same_numbers(readings()[name](), pinned["released"][name])


def test_the_first_format_2_bundles_give_their_numbers_and_can_be_continued(
    first_format_2, tmp_path
):
    for name, expected in first_format_2.items():
        assert_same_numbers(readings()[name](), expected)
    recipe, settings = read_recipe("ultrasound-site"), Settings.from_environment()
    run = continuing(Run("ultrasound-site", recipe, tmp_path, tmp_path, False, settings))
    assert run["preprocessing"] == "ultrasound-field-2" and run["close_up"]["taps"] == [3, 7, 11]


def test_a_format_1_bundle_of_another_shape(tiny, pinned):
    assert_same_numbers(readings()["one ultrasound image"](), pinned["tiny"])


def test_a_site_calibration(tiny, pinned, monkeypatch):
    monkeypatch.setenv("BREASTCAD_CALIBRATION", str(FIXTURES / "site-calibration.json"))
    assert pinned["tiny, calibrated"]["probabilities"] != pinned["tiny"]["probabilities"]
    assert_same_numbers(readings()["one ultrasound image"](), pinned["tiny, calibrated"])


def whole_rows(path):
    lines = path.read_text("utf-8").split("\n")[:-1]
    return list(csv.DictReader(lines)) if path.suffix == ".csv" else [json.loads(x) for x in lines]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize(("kind", "given"), [("manifest", "manifest.csv"), ("folder", "images")])
def test_a_half_finished_batch_resumes_with_its_rows_kept(kind, given, suffix, released, tmp_path):
    out = shutil.copy(FIXTURES / f"{kind}-batch{suffix}", tmp_path / f"out{suffix}")
    finished = whole_rows(out)
    command = ["batch", str(FIXTURES / given), "--out", str(out)]
    with mock.patch.object(runner, "read_case", side_effect=runner.read_case) as reads:
        assert main(command) == 0 and main(command) == 0
    *kept, last = whole_rows(out)
    assert reads.call_count == 1 and last["status"] == "read" and last["case"].endswith(".png")
    for before, after in zip(finished, kept, strict=True):
        del before["batch_key"]  # bookkeeping, which may be brought up to date
        assert {name: after[name] for name in before} == before


def test_a_csv_with_fewer_columns_gains_them_and_keeps_its_rows(released, tmp_path, monkeypatch):
    out = shutil.copy(FIXTURES / "folder-batch.csv", tmp_path / "out.csv")
    old_header, *old_rows, _ = out.read_text("utf-8").split("\n")
    monkeypatch.setattr(table, "COLUMNS", (*table.COLUMNS, "added"))
    with mock.patch.object(runner, "read_case", side_effect=runner.read_case) as reads:
        assert main(["batch", str(IMAGES), "--out", str(out)]) == 0
    assert [case.sources[0].name for (case, _), _ in reads.call_args_list] == ["oval.png"]
    header, *now = out.read_text("utf-8").splitlines()
    assert header.startswith(old_header) and header.endswith(",added") and len(now) == 3
    for old, new in zip(old_rows, now, strict=False):
        assert new.startswith(old.rsplit(",", 2)[0]) and new.endswith(",")


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_its_rows_are_read_again_by_other_models(suffix, tiny, tmp_path):
    out = shutil.copy(FIXTURES / f"folder-batch{suffix}", tmp_path / f"out{suffix}")
    earlier = {row["model"] for row in whole_rows(out)}
    assert main(["batch", str(IMAGES), "--out", str(out)]) == 0
    assert len(rows := whole_rows(out)) == 3 and earlier.isdisjoint(row["model"] for row in rows)
