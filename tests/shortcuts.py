"""Fixtures for tests of what is done with a reading, where its quality does not matter."""

import errno
import os
from dataclasses import replace
from pathlib import Path

import pytest

from breastcad.imaging.load import load_scan
from breastcad.reading import pipeline
from tests.release.record import FIXTURES, IMAGES


def phantom(name="irregular"):
    return load_scan(IMAGES / f"{name}.png").pixels


@pytest.fixture
def quick(weights, monkeypatch):
    """Ultrasound is read by a tiny bundle, and a phantom saved as DICOM is known for one."""
    monkeypatch.setenv("BREASTCAD_WEIGHTS", str(FIXTURES / "tiny"))
    monkeypatch.setattr(
        pipeline, "load_scan", lambda *a, **k: replace(load_scan(*a, **k), synthetic=True)
    )


class Disk:
    """Once `fault` is set to ENOSPC or EROFS, writing under `folder` fails in that way."""

    def __init__(self, folder):
        self.folder, self.fault = folder, None

    def fill(self):
        self.fault = errno.ENOSPC


class _Full:
    """A file that takes a few bytes and then no more."""

    def __init__(self, file):
        self.file, self.close, self.fileno = file, file.close, file.fileno

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def write(self, data):
        self.file.write(data[:9])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def writelines(self, chunks):
        self.write(next(chunks))


@pytest.fixture
def failing_disk(tmp_path, monkeypatch):
    (folder := tmp_path / "disk").mkdir()
    disk, real_open = Disk(folder), Path.open

    def open_or_fail(path, mode="r", *args, **options):
        if disk.fault and folder in path.parents and mode[0] in "wa":
            if disk.fault == errno.EROFS:
                raise OSError(errno.EROFS, os.strerror(errno.EROFS))
            return _Full(real_open(path, mode, *args, **options))
        return real_open(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", open_or_fail)
    return disk
