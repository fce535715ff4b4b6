"""What users stored with release 998b750 still opens, and gives that release's numbers."""

import csv
import json
import shutil
from unittest import mock

import pytest

from breastcad.batch import runner
from breastcad.cli import main
from tests.release.record import FIXTURES, numbers, readings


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
def test_a_half_finished_batch_resumes_with_its_rows_kept(kind, given, suffix, tiny, tmp_path):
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
