import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import pytest

from breastcad.imaging import limits
from breastcad.imaging.gather.collect import collect
from breastcad.imaging.gather.unpacked import unpacking_folder
from breastcad.imaging.names import labels_from_name, number_in
from tests.shortcuts import failing_disk  # noqa: F401

DICOM = bytes(128) + b"DICM"


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_zip_unpacks_inside_the_scratch_folder_without_its_clutter(tmp_path):
    members = dict.fromkeys(
        ("../../up.png", "a\\b.png", "__MACOSX/._b.png", "DICOMDIR", "read me.txt"), "x"
    )
    (scratch := tmp_path / "scratch").mkdir()
    sources = collect([zipped(tmp_path / "s.zip", members)], scratch)
    assert [source.name for source in sources] == ["s.zip/a/b.png", "s.zip/up.png"]
    assert all(scratch in source.path.parents for source in sources)


@pytest.mark.parametrize(
    ("limit", "cause"), [("FILES", "2 files"), ("UNPACKED_BYTES", "unpacks to")]
)
def test_a_zip_past_a_limit_is_not_unpacked(limit, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    (scratch := tmp_path / "scratch").mkdir()
    (source,) = collect([zipped(tmp_path / "s.zip", {"a": "xx", "b": "xx"})], scratch)
    assert cause in source.problem and not any(path.is_file() for path in scratch.rglob("*"))


def test_a_truncated_zip_is_named(tmp_path):
    path = zipped(tmp_path / "s.zip", {"a": "x" * 100})
    path.write_bytes(path.read_bytes()[:40])
    assert "s.zip: it is truncated" in collect([path], tmp_path)[0].problem


def test_a_zip_whose_names_are_not_the_text_that_it_says(tmp_path):
    path = zipped(tmp_path / "s.zip", {"é.png": "x"})
    path.write_bytes(path.read_bytes().replace("é".encode(), b"\xff\xfe"))
    assert "s.zip: it is truncated, damaged" in collect([path], tmp_path)[0].problem


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
def test_a_mutated_zip_gives_every_file_whole_or_names_a_problem(method, tmp_path):
    rng = random.Random(method)
    members = {name: rng.randbytes(20) * 3 for name in ("a/é.png", "a/b.png", "IM1")}
    clean = zipped(path := tmp_path / "s.zip", members, method).read_bytes()
    for _ in range(200):
        mutated = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(4, len(mutated))
            mutated[at : at + 1] = rng.choice([rng.randbytes(1)] * 4 + [b"", b"\xff\xff"])
        path.write_bytes(mutated)
        notes = []
        sources = collect([path], tmp_path, note=notes.append)
        whole = [source.path.read_bytes() for source in sources if not source.problem]
        assert set(whole) <= set(members.values()) and not any(s.passing for s in sources)
        assert len(whole) == len(members) or notes or any(source.problem for source in sources)


def relabelled(path, method, count):
    """Say that the last `count` members were packed by another method."""
    content, entry = bytearray(path.read_bytes()), None
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist()[::-1][:count]:
            entry = content.rindex(b"PK\x01\x02", 0, entry)
            content[member.header_offset + 8] = content[entry + 10] = method
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("method", "named"), [(9, "Deflate64, which"), (98, "PPMd, which"), (6, "a method that")]
)
def test_a_method_that_python_lacks_is_not_called_damage(method, named, tmp_path):
    advice = f"it is packed with {named} can't be read here; unzip it first."
    path = zipped(tmp_path / "s.zip", dict.fromkeys("abc", "x" * 99))
    problems = [source.problem for source in collect([relabelled(path, method, 1)], tmp_path)]
    assert problems == [None, None, f"s.zip/c: {advice}"]
    (source,) = collect([relabelled(path, method, 3)], tmp_path)
    assert source.problem == f"s.zip: {advice}"


def test_a_full_disk_is_not_blamed_on_the_zip(failing_disk, tmp_path):
    failing_disk.fill()
    (source,) = collect([zipped(tmp_path / "s.zip", {"a": "x" * 99})], failing_disk.folder)
    assert "the disk is full" in source.problem and source.passing
    assert not list(failing_disk.folder.iterdir())


DISC = {
    "disc/DICOMDIR": DICOM,
    "disc/AUTORUN.INF": b"[autorun]",
    "disc/Manual.pdf": b"%PDF",
    "disc/START.EXE": b"MZ",
    "disc/VIEWER/bin/LIB.DLL": b"MZ",
    "disc/VIEWER/icons/logo.png": b"picture",
    "disc/VIEWER/CONFIG": b"text",
    "disc/IHE_PDI/1.jpg": b"picture",
    "disc/VIEWER/data/IM2": DICOM,
    "disc/DICOM/IM1": b"",  # damaged, and to be refused by name
    "disc/DICOM/1.2.3.log": DICOM,
    "disc/photos/scan.png": b"picture",
    "other/tool.exe": b"MZ",
    "other/scan.png": b"picture",
}


def collected(files, form, tmp_path):
    """The names that are kept, and the notes."""
    for name, content in files.items():
        path = tmp_path / "in" / (name.replace("/", ",,") if form == "upload" else name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    given = {
        "folder": [tmp_path / "in"],
        "zip": [zipped(tmp_path / "s.zip", files)],
        "upload": list((tmp_path / "in").iterdir()),
    }
    notes = []
    sources = collect(given[form], tmp_path, form == "upload", notes.append)
    return {source.name.removeprefix("s.zip/") for source in sources}, notes


@pytest.mark.parametrize("form", ["folder", "zip", "upload"])
def test_a_file_servers_previews_are_left_out(form, tmp_path):
    kept = ["a/scan.png", "a/previews/other.png", "b/thumbs/scan.png", "@clinic/#3/scan.png"]
    own = [
        "a/@eaDir/scan.png/SYNOFILE_THUMB_M.jpg",
        "a/@eaDir/scan.png@SynoEAStream",
        "a/SYNOPHOTO_THUMB_XL.jpg",
        "a/.@__thumb/s100scan.png",
        "a/@__thumb/defaultscan.png",
        "#recycle/a/old.png",
        "@Recycle/old.png",
        "~snapshot/daily/a/scan.png",
        "appdata_oc1x/preview/7/256-256.png",
        "a/Thumbnails/scan.jpg",
        "a/_thumbs/small/scan.png.jpg",
    ]
    files = dict.fromkeys(kept + own, b"picture") | {"a/previews/scan.dcm": DICOM}
    names, (note,) = collected(files, form, tmp_path)
    assert names == {*kept, "a/previews/scan.dcm"} and "previews" in note


@pytest.mark.parametrize("form", ["folder", "zip", "upload"])
def test_a_discs_viewer_is_left_out_and_its_images_are_not(form, tmp_path):
    names, notes = collected(DISC, form, tmp_path)
    assert names == {
        "disc/VIEWER/data/IM2",
        "disc/DICOM/IM1",
        "disc/DICOM/1.2.3.log",
        "disc/photos/scan.png",
        "other/scan.png",
    }
    assert len(notes) == 1 and "Left out" in notes[0]


def test_linked_folders_are_followed_once(tmp_path):
    for name in ("in/z/a.png", "elsewhere/b.png", "c.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    top = tmp_path / "in"
    links = {"again": top / "z", "linked": tmp_path / "elsewhere", "up": tmp_path, "z/loop": top}
    for name, target in links.items():
        (top / name).symlink_to(target)
    notes = []
    assert [s.name for s in collect([top], tmp_path, note=notes.append)] == [
        "linked/b.png",
        "z/a.png",
    ]
    assert sorted(note.split()[0] for note in notes) == ["again", "up", "z/loop"]


def test_a_folder_that_cannot_be_listed_is_refused_by_name(tmp_path, monkeypatch):
    (locked := tmp_path / "locked").mkdir()
    listing = Path.iterdir

    def iterdir(folder):
        if folder == locked:
            raise PermissionError
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    (source,) = collect([tmp_path], tmp_path)
    assert source.problem == "locked: there is no permission to open this folder."


def test_unpacked_images_do_not_outlive_a_killed_process(tmp_path):
    code = """from breastcad.imaging.gather.unpacked import unpacking_folder
with unpacking_folder() as folder:
    (folder / "0").touch()
    print(flush=True)
    input()"""
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        start_new_session=True,
    ) as process:
        process.stdout.readline()
        assert list(tmp_path.rglob("0"))
        os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while list(tmp_path.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_what_a_power_cut_left_goes_and_a_running_commands_files_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (abandoned := tmp_path / "breastcad-unpacked-old" / "images").mkdir(parents=True)
    with unpacking_folder() as running, unpacking_folder():
        assert running.exists() and not abandoned.parent.exists()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("P12_L_CM_MLO.jpg", ("recombined", "MLO", "L", "12")),
        ("right cc low energy.png", ("low-energy", "CC", "R", None)),
        ("LMLO.dcm", (None, "MLO", "L", None)),
        ("mass 2 cm.png", (None, None, None, None)),
        ("left and right.png", (None, None, None, None)),
    ],
)
def test_what_a_name_says(name, expected):
    labels = labels_from_name(name)
    assert (labels.kind, labels.view, labels.side, number_in(name)[1:] or None) == expected
