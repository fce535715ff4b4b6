"""Every command's output on a disk that is full or read-only."""

import errno
import os
import subprocess
import sys
from unittest import mock

import pytest

from breastcad import disk
from breastcad.cli import main
from breastcad.reading import pipeline
from tests.release.record import IMAGES
from tests.shortcuts import failing_disk  # noqa: F401

IMAGE = str(IMAGES / "irregular.png")
COMMANDS = {
    "report.pdf": ["read", IMAGE, "--pdf"],
    "dicom": ["read", IMAGE, "--dicom"],
    "out.jsonl": ["batch", str(IMAGES), "--out"],
    "audit.html": ["audit", "m.csv", "--out"],
    "site.json": ["calibrate", "m.csv", "--out"],
    "examples": ["examples", "data", "--out"],
}


@pytest.mark.parametrize(("fault", "words"), [(errno.ENOSPC, "full"), (errno.EROFS, "read-only")])
@pytest.mark.parametrize("name", COMMANDS)
def test_it_is_found_before_the_work_starts(name, fault, words, failing_disk, capsys):
    failing_disk.fault = fault
    with mock.patch.object(pipeline, "identify") as reading:
        assert main([*COMMANDS[name], str(failing_disk.folder / name)]) == 1
    assert f"{name} can't be written: the disk is {words}." in capsys.readouterr().err
    assert not reading.called and not any(p.is_file() for p in failing_disk.folder.rglob("*"))


def test_a_disk_that_fills_meanwhile_leaves_the_previous_output_whole(failing_disk, capsys):
    (out := failing_disk.folder / "site.json").write_text("previous")

    def fit(*_):
        failing_disk.fill()
        return {}, []

    with (
        mock.patch("breastcad.cli.calibrate.read_labelled", lambda *_: ([], [])),
        mock.patch("breastcad.cli.calibrate.fit_site_calibration", fit),
    ):
        assert main(["calibrate", "m.csv", "--out", str(out)]) == 1
    assert "the disk is full" in capsys.readouterr().err
    assert out.read_text() == "previous" and list(failing_disk.folder.iterdir()) == [out]


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with disk.replacing(link) as path:
        path.write_text("new")
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="there is no /dev/full")
def test_standard_output_on_a_full_disk(tmp_path):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "breastcad", "read", tmp_path / "gone.png"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "The output can't be written: the disk is full.\n")
