"""Which files of a folder, a zip or a patient's disc are plainly not scans."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

# Hidden files and indexes. Some of them are DICOM or pictures by content, yet none is a scan.
_SYSTEM = re.compile(r"(^|/)(\.|__macosx/|dicomdir\.?(;1)?$|(eh)?thumbs(_vista)?\.db(:\w+)?$)")
# What file servers and drives keep for themselves: previews, deleted files and earlier versions.
_SERVERS_OWN = re.compile(
    r"(^|/)(@eadir|@?__thumb|@thumb(nail)?s?|@transcode|@tmp|@sharebin|[@#]recycle|\$recycle\.bin"
    r"|recycler|network trash folder|[#~]snapshot|@recently-snapshot|system volume information"
    r"|dfsrprivate|appdata_\w+/preview)/|(^|/)syno(file|photo)[_:](thumb|film)[^/]*$"
)
# A person may give a folder one of these names too, so only a copy of another file is left out.
_PREVIEWS = re.compile(r"[\W_]*(thumbs?|thumbnails?|previews?)[\W_]*")
_PROGRAM = re.compile(r"\.(exe|dll|ocx|msi|jar|dylib|so(\.\d+)*)$|\.app/")
_NO_PICTURE = re.compile(
    r"\.(txt|csv|tsv|xlsx?|jsonl?|xml|html?|ini|md|log|inf|ico|bat|cmd|sh|lnk|chm|css|js)$"
    r"|(^|/)(readme|licen[cs]e|autorun|lockfile|version)$"
)
_DISC_INDEX = re.compile(r"dicomdir\.?(;1)?|autorun\.inf")
_WEB_COPIES = "ihe_pdi"  # where a disc keeps its pages for a browser, with JPEGs of the scans
# On a disc, only these endings are worth a refusal. A DICOM file's may also be none, or a number.
_MAY_BE_SCAN = re.compile(
    r"|\.(\d+|dcm|dicom|dic|ima|img|png|jpe?g|tiff?|bmp|webp|zip|avi|mp4|mov|wmv)(;1)?"
)
START_BYTES = 132


class Clutter:
    """Judges each name among all those that came with it, since a disc is known by its index."""

    def __init__(self, names: Iterable[str]) -> None:
        paths = [PurePosixPath(name.lower()) for name in names]
        self._discs = {path.parent for path in paths if _DISC_INDEX.fullmatch(path.name)}
        self._originals = {
            path.parent / name
            for path in paths
            for name in (path.name, path.stem)
            if not (_NO_PICTURE.search(path.name) or _PROGRAM.search(path.name))
        }
        self._viewers = {disc / _WEB_COPIES for disc in self._discs}
        for path in paths:
            if _PROGRAM.search(str(path)) and (disc := self._disc_of(path)) is not None:
                self._viewers.add(disc / path.relative_to(disc).parts[0])

    def holds(self, name: str, start: Callable[[], bytes]) -> bool:
        """`start` gives the file's first bytes: a DICOM image is kept whatever it is called."""
        name = name.lower()
        path = PurePosixPath(name)
        if _SYSTEM.search(name) or _SERVERS_OWN.search(name):
            return True
        suspect = (
            _PROGRAM.search(name)
            or _NO_PICTURE.search(name)
            or self._is_preview(path)
            or not self._viewers.isdisjoint(path.parents)
            or (self._disc_of(path) is not None and not _MAY_BE_SCAN.fullmatch(path.suffix))
        )
        return bool(suspect) and not _is_dicom(start())

    def _is_preview(self, path: PurePosixPath) -> bool:
        """As thumbs/scan.jpg, or thumbs/scan.png.jpg, is of scan.png."""
        return any(
            folder.parent / path.stem in self._originals
            for folder in path.parents
            if _PREVIEWS.fullmatch(folder.name)
        )

    def _disc_of(self, path: PurePosixPath) -> PurePosixPath | None:
        return next((folder for folder in path.parents if folder in self._discs), None)


def _is_dicom(start: bytes) -> bool:
    """With no preamble, an image opens on one of the first tags of group 0008."""
    bare = start.startswith((b"\x08\0\0\0", b"\x08\0\x05\0", b"\x08\0\x08\0", b"\x08\0\x16\0"))
    return bare or start[128:START_BYTES] == b"DICM"
