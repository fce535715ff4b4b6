"""A batch that is run again: after a correction, a failure or an upgrade, or beside another."""

import csv
import errno
import json
import shutil
from unittest import mock

import pytest
from PIL import Image

from breastcad.batch import runner
from breastcad.cli import main
from breastcad.export import table
from breastcad.imaging.collect import Source
from breastcad.reading import case as cases
from breastcad.settings import Settings
from tests.release.record import FIXTURES, IMAGES
from tests.shortcuts import failing_disk, phantom, quick  # noqa: F401

pytestmark = pytest.mark.usefixtures("quick")
both_formats = pytest.mark.parametrize("suffix", [".jsonl", ".csv"])


def rows(out):
    lines = out.read_text("utf-8").splitlines()
    return list(csv.DictReader(lines)) if out.suffix == ".csv" else list(map(json.loads, lines))


def batch(given, out, *flags, status=0):
    """The names of the cases that it had to read."""
    with mock.patch.object(runner, "read_case", side_effect=runner.read_case) as reads:
        assert main(["batch", str(given), "--out", str(out), *flags]) == status
    return [case.name or case.sources[0].name for (case, _), _ in reads.call_args_list]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name in ("a", "b"):
        shutil.copy(IMAGES / "irregular.png", folder / f"{name}.png")
    shutil.copy(IMAGES / "oval.png", folder / "=c.png")
    return folder


def manifest(folder, *lines):
    (path := folder / "m.csv").write_text("\n".join(["file,case,birads", *lines]))
    return path


@both_formats
def test_a_file_replaced_by_another_of_its_size_is_read_again(suffix, tmp_path):
    (folder := tmp_path / "in").mkdir()
    out = tmp_path / f"out{suffix}"
    for name in ("oval", "irregular"):
        Image.fromarray(phantom(name)).save(folder / "-a.bmp")
        assert batch(folder, out) == ["-a.bmp"] and len(rows(out)) == 1
    (folder / "-a.bmp").touch()
    assert batch(folder.rename(tmp_path / "moved"), out) == []


@both_formats
def test_corrections_supersede_their_rows_and_no_others(suffix, folder, tmp_path, capsys):
    out = tmp_path / f"out{suffix}"
    batch(manifest(folder, "a.png,one,3", "=c.png,two,", "b.png,three,"), out)
    assert batch(manifest(folder, "a.png,one,4a", "=c.png,renamed,"), out) == ["one", "renamed"]
    assert [row["case"] for row in rows(out)] == ["three", "one", "renamed"]
    told = capsys.readouterr().err
    assert "have changed: 2." in told and "not in this input: 1." in told


def test_a_renamed_file_has_one_row_and_another_folders_namesake_has_its_own(folder, tmp_path):
    batch(folder, out := tmp_path / "out.jsonl")
    (folder / "=c.png").rename(folder / "c left.png")
    assert batch(folder, out) == ["c left.png"] and len(rows(out)) == 3
    (other := tmp_path / "other").mkdir()
    shutil.copy(IMAGES / "oval.png", other / "a.png")
    assert batch(other, out) == ["a.png"] and len(rows(out)) == 4


def test_a_file_that_is_out_of_reach_keeps_its_result(folder, tmp_path, capsys):
    batch(given := manifest(folder, "a.png,one,"), out := tmp_path / "out.csv")
    before = out.read_bytes()
    (folder / "a.png").unlink()
    assert batch(given, out) == [] and out.read_bytes() == before
    assert "its earlier result was kept" in capsys.readouterr().err


def test_the_operating_point_is_applied_and_never_mixed(folder, tmp_path):
    batch(given := manifest(folder, "a.png,,"), out := tmp_path / "out.jsonl")
    batch(given, out, "--operating-point", "specific")
    assert [row["operating_point"] for row in rows(out)] == ["high specificity"]


def test_a_csv_with_fewer_columns_gains_them_and_keeps_its_rows(tmp_path, monkeypatch):
    out = shutil.copy(FIXTURES / "folder-batch.csv", tmp_path / "out.csv")
    old_header, *old_rows, _ = out.read_text("utf-8").split("\n")
    monkeypatch.setattr(table, "COLUMNS", (*table.COLUMNS, "added"))
    assert batch(IMAGES, out) == ["oval.png"]
    header, *now = out.read_text("utf-8").splitlines()
    assert header.startswith(old_header) and header.endswith(",added") and len(now) == 3
    for old, new in zip(old_rows, now, strict=False):
        assert new.startswith(old.rsplit(",", 2)[0]) and new.endswith(",")


@pytest.mark.parametrize(
    "error",
    [MemoryError(), OSError(errno.EIO, "I/O"), RuntimeError("CPUAllocator: can't allocate memory")],
)
def test_a_passing_failure_is_retried_and_never_stored(error, folder, tmp_path, capsys):
    given, out = manifest(folder, "a.png,one,"), tmp_path / "out.jsonl"
    with mock.patch.object(cases, "read_study", side_effect=error):
        batch(given, out, status=1)
    assert rows(out) == [] and "one was not read" in capsys.readouterr().err
    reading = cases.read_study(
        [Source(folder / "a.png", "a.png")], Settings.from_environment(), heatmaps=False
    )
    with mock.patch.object(cases, "read_study", side_effect=[error, error, reading]):
        batch(given, out)
    assert [row["status"] for row in rows(out)] == ["read"]


def test_a_fault_of_our_own_is_recorded_and_tried_again_next_time(folder, tmp_path):
    given, out = manifest(folder, "a.png,one,"), tmp_path / "out.jsonl"
    with mock.patch.object(cases, "read_study", side_effect=ZeroDivisionError):
        batch(given, out)
    assert "fault of its own" in rows(out)[0]["message"] and "Error" not in out.read_text()
    assert batch(given, out) == ["one"] and [row["status"] for row in rows(out)] == ["read"]


def test_a_second_batch_on_one_output_is_refused(folder, tmp_path, capsys):
    given, out = manifest(folder, "a.png,one,"), tmp_path / "out.jsonl"
    (link := tmp_path / "link.jsonl").symlink_to(out)
    statuses = []

    def start_another(case, settings):
        statuses.append(main(["batch", str(given), "--out", str(link)]))
        return cases.read_case(case, settings)

    with mock.patch.object(runner, "read_case", start_another):
        assert main(["batch", str(given), "--out", str(out)]) == 0
    assert statuses == [2] and "Another batch" in capsys.readouterr().err and len(rows(out)) == 1


@both_formats
def test_a_disk_that_fills_keeps_the_finished_rows(suffix, folder, failing_disk, capsys):
    given, out = manifest(folder, "a.png,one,", "b.png,two,"), failing_disk.folder / f"o{suffix}"

    def fill_at_two(case, settings):
        if case.name == "two":
            failing_disk.fill()
        return cases.read_case(case, settings)

    with mock.patch.object(runner, "read_case", fill_at_two):
        assert main(["batch", str(given), "--out", str(out)]) == 1
    assert "the disk is full" in capsys.readouterr().err and len(rows(out)) == 1
    failing_disk.fault = None
    assert batch(given, out) == ["two"]


def test_the_encoding_reaches_every_command_that_takes_a_manifest(folder, tmp_path, capsys):
    (given := folder / "m.csv").write_bytes("file,label\nŁ.png,benign".encode("cp1250"))
    for command in ("audit", "calibrate"):
        assert main([command, str(given), "--encoding", "cp1250", "--out", str(folder / "o")]) == 2
        assert "Ł.png: there is no such file" in capsys.readouterr().err
    assert batch(given, tmp_path / "out.csv", "--encoding", "cp1250") == ["Ł.png"]
