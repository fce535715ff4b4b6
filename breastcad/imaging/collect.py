"""Turn files, folders and zips into a flat list of the files to read."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.imaging.scan import Labels

UPLOADED_SLASH = ",,"  # Gradio strips slashes from names, and keeps commas
# What sits beside images in an export and is plainly not one; skipped unless named outright.
_CLUTTER = re.compile(
    r"(^|/)(\.|__macosx|dicomdir$|thumbs\.db$)|\.(txt|csv|tsv|xlsx?|jsonl?|xml|html?|ini|md|log)$"
)


@dataclass(frozen=True)
class Source:
    """A file to read, under the user's own name for it, with whatever they said about it."""

    path: Path
    name: str
    given: Labels = Labels()
    frame: int | None = None
    problem: str | None = None  # known before it is opened, as for a zip that won't unpack


def collect(
    paths: Iterable[str | os.PathLike[str]], scratch: Path, uploaded: bool = False
) -> list[Source]:
    """Zips are unpacked under `scratch`, which the caller removes.

    Names keep enough of their folders to tell people apart. A browser sends a folder as loose
    files, with each one's path in its name; `uploaded` undoes that.
    """
    given = [Path(path) for path in dict.fromkeys(paths)]
    repeated = {name for name, count in Counter(path.name for path in given).items() if count > 1}
    sources = []
    for path in given:
        own = f"{path.parent.name[:24]}/{path.name}" if path.name in repeated else path.name
        if path.is_dir():
            found = {
                file: Path(own * (len(given) > 1), file.relative_to(path)).as_posix()
                for file in _files_under(path)
            }
        elif uploaded:
            found = {path: own.replace(UPLOADED_SLASH, "/")}
        else:
            sources += _file(path, own, scratch)
            continue
        for file, name in found.items():
            if not _CLUTTER.search(name.lower()):
                sources += _file(file, name, scratch)
    return sources


def _files_under(folder: Path) -> list[Path]:
    return sorted(Path(parent, name) for parent, _, files in os.walk(folder) for name in files)


def _file(path: Path, name: str, scratch: Path) -> list[Source]:
    try:
        if not path.is_file() or not _is_zip(path):
            return [Source(path, name)]
        # A zip's members are named under it, so that two zips' files are never taken for one study.
        return _unpack(path, name, Path(tempfile.mkdtemp(dir=scratch)))
    except RefusedError as error:
        return [Source(path, name, problem=f"{name}: {error}.")]
    except (zipfile.BadZipFile, OSError):
        return [Source(path, name, problem=f"{name}: it is truncated, damaged or unreadable.")]


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _unpack(path: Path, zip_name: str, target: Path) -> list[Source]:
    with zipfile.ZipFile(path) as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise RefusedError("it is an Office document, not an image")
        members = {
            member: "/".join(p for p in re.split(r"[\\/]", member.filename) if p.strip("."))
            for member in archive.infolist()
            if not member.is_dir()
        }
        members = {m: name for m, name in members.items() if not _CLUTTER.search(name.lower())}
        if not members:
            raise RefusedError("the zip holds no images")
        if len(members) > limits.FILES:
            raise RefusedError(f"it holds {len(members)} files, over the limit of {limits.FILES}")
        if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
            gigabytes = limits.UNPACKED_BYTES // 10**9
            raise RefusedError(f"it unpacks to over the limit of {gigabytes} GB")
        # Members are stored under a number, so that no name in the zip can pick a place on disk.
        return [
            _extract(archive, member, target / str(number), str(PurePosixPath(zip_name, name)))
            for number, (member, name) in enumerate(sorted(members.items(), key=lambda m: m[1]))
        ]


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path, name: str) -> Source:
    if member.file_size > limits.FILE_BYTES:
        problem = f"it is over the limit of {limits.FILE_BYTES // 1_000_000} MB"
    elif member.flag_bits & 1:
        problem = "it is protected by a password; unzip it first"
    else:
        try:
            with archive.open(member) as packed, path.open("wb") as file:
                shutil.copyfileobj(packed, file)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
            problem = "it is damaged in the zip, or packed by a method that can't be read"
        else:
            if not _is_zip(path):
                return Source(path, name)
            problem = "it is a zip inside a zip; unzip it first"
    return Source(path, name, problem=f"{name}: {problem}.")
