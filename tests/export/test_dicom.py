import subprocess
import sys

import numpy as np
import pydicom
import pytest

import breastcad
from breastcad.cli import main
from breastcad.errors import BreastCADError
from breastcad.export.dicom import dicom_results, write_dicom
from tests.forms import dicom, mammogram, save


@pytest.fixture
def check(tool):
    def validated_report(paths):
        for path in paths:
            found = subprocess.run([tool("dciodvfy"), path], capture_output=True, text=True).stderr
            assert [line for line in found.splitlines() if line.startswith("Error")] == []
        (report,) = (path for path in paths if path.name.startswith("SR"))
        command = [tool("dsrdump"), "+Pc", "+Pl", "+Pt", report]
        return subprocess.check_output(command, text=True, errors="replace")

    return validated_report


def test_a_breast_gives_a_valid_report_and_overlays(real_pixels, tmp_path, check):
    named = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Prüfung^Zwei"}
    views = [
        mammogram(real_pixels(f"P3_L_CM_{v}"), tmp_path / v, v, **named) for v in ("CC", "MLO")
    ]
    reading = breastcad.read_cesm(*views)
    paths = write_dicom(reading, tmp_path / "out")
    dump, cancer = check(paths), round(100 * reading.probabilities["malignant"], 2)
    assert f'"Probability of cancer")="{cancer}"' in dump and "TID 1500" in dump
    assert dump.count("POLYLINE") == len(reading.marks) and "Algorithm Version" in dump
    source, (report, overlay, _) = pydicom.dcmread(views[0]), map(pydicom.dcmread, paths)
    for result in (report, overlay):
        assert (result.StudyInstanceUID, result.PatientName) == (
            source.StudyInstanceUID,
            "Prüfung^Zwei",
        )
        assert result.SeriesInstanceUID != source.SeriesInstanceUID
    x, y = map(round, reading.pictures[0].marks[0].outline[0])
    assert np.ptp(overlay.pixel_array[y, x]) > 100
    assert [r.SOPInstanceUID for r in dicom_results(reading)] == [p.name[3:-4] for p in paths]
    assert "own results" in breastcad.read_cesm(paths[1]).message


def test_low_energy_marks_stay_out_of_the_report(real_pixels, tmp_path, check):
    reading = breastcad.read_cesm(
        mammogram(real_pixels("P3_L_DM_CC"), tmp_path / "a", kind="LOW_ENERGY")
    )
    dump = check(write_dicom(reading, tmp_path))
    assert reading.marks and "SCOORD" not in dump and "Probability of cancer" not in dump


def test_a_real_scanners_file_and_a_cine(data, real_pixels, tmp_path, check):
    frames = np.stack([real_pixels("case005")] * 3)
    cine = save(
        dicom(frames, "US", SOPClassUID=pydicom.uid.UltrasoundMultiFrameImageStorage),
        tmp_path / "c",
    )
    for number, source in enumerate((data / "samples/dicom/breast-us-1.dcm", cine)):
        assert main(["read", str(source), "--dicom", str(out := tmp_path / f"out{number}")]) == 0
        assert "Probability of cancer" in check(list(out.iterdir()))


def test_other_files_have_no_study_to_join(phantoms):
    with pytest.raises(BreastCADError, match="need DICOM input"):
        dicom_results(breastcad.read_ultrasound(phantoms["oval"]))


def test_an_odd_patient_name_reaches_no_log(real_pixels, tmp_path):
    source = save(dicom(real_pixels("case005"), "US", PatientName="SECRET"), tmp_path / "a")
    command = [sys.executable, "-m", "breastcad", "read", source, "--dicom", tmp_path]
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"SECRET" not in done.stdout + done.stderr
