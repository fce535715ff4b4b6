import openpyxl
import pytest

from breastcad.batch.manifest import read_manifest
from breastcad.batch.tables import as_text
from breastcad.errors import BreastCADError

CLEAN = """file,case,view,kind,side,birads,label
img/é.png,1,CC,low-energy,L,4a,benign
b.png,1,MLO,,,,
"""
VARIANTS = {
    "semicolons": CLEAN.replace(",", ";").encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "letter case": CLEAN.replace("file", "FILE")
    .replace("CC,low-energy,L,4a,b", "cc,Low Energy,left,4A,B")
    .encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,\n").encode(),
    "title row": ("Audit, spring; second batch\n\n" + CLEAN).encode(),
    "Excel's sep line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "Windows paths": CLEAN.replace("/", "\\").encode(),
}


def read(folder, content):
    (folder / "m.csv").write_bytes(content)
    return read_manifest(folder / "m.csv")


def meaning(cases):
    return [
        (c.name, c.problem, c.sources, [(f["birads"], f["label"]) for f in c.facts.values()])
        for c in cases
    ]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_manifest_reads_the_same_however_it_was_saved(variant, tmp_path):
    clean = meaning(read(tmp_path, CLEAN.encode()))
    assert clean[0][2][0].path == tmp_path / "img" / "é.png"
    assert meaning(read(tmp_path, VARIANTS[variant])) == clean


def test_a_workbook_with_a_notes_sheet_and_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for line in ["Title", *CLEAN.splitlines()]:
        sheet.append([1 if cell == "1" else cell or None for cell in line.split(",")])
    book.save(tmp_path / "m.xlsx")
    assert meaning(read_manifest(tmp_path / "m.xlsx")) == meaning(read(tmp_path, CLEAN.encode()))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.png,ML,", "'ML' is not a view"),
        ("a.png,CC,7", "'7' is not a BI-RADS"),
        (",CC,", "'file' cell is empty"),
        ("C:\\scans\\a.png,,", "Windows path"),
        ("a, b.png,CC,3", "more cells"),
    ],
)
def test_a_bad_row_spoils_only_its_own_case(row, cause, tmp_path):
    bad, good = read(tmp_path, f"file,view,birads\n{row}\ngood.png,CC,3\n".encode())
    assert bad.problem.startswith("Row 2") and cause in bad.problem and good.problem is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"path\na.png", "'file'"),
        (b"file,File\na,b", "two columns"),
        (b"file\n", "no rows"),
    ],
)
def test_a_bad_manifest_names_the_cause(content, cause, tmp_path):
    with pytest.raises(BreastCADError, match=cause):
        read(tmp_path, content)


def test_cells_stay_text():
    assert [as_text(v) for v in ("=1+1", " @x", "\t-2", "a;=b", -2, "a-b")] == [
        "'=1+1",
        "' @x",
        "' -2",
        "a;'=b",
        "-2",
        "a-b",
    ]
