import zipfile

import pytest

from breastcad.imaging import limits
from breastcad.imaging.collect import collect
from breastcad.imaging.names import labels_from_name


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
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
    assert (labels.kind, labels.view, labels.side, labels.patient) == expected
