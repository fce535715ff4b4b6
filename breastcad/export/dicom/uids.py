"""UIDs that follow from what a result holds, so that results that differ never share one."""

import hashlib
from collections.abc import Iterable, Iterator

from pydicom import DataElement, Dataset, uid

_VISIT_GROUPS = (0x0010, 0x0012, 0x0032, 0x0038)  # their dates are the source's, not the clock's


def uid_of(*words: str) -> str:
    return uid.generate_uid(entropy_srcs=list(words))


class Uids:
    """Gives stand-ins while a set of objects is being made, and `settle` then replaces them."""

    def __init__(self) -> None:
        self._roles: dict[str, str] = {}  # by stand-in

    def __call__(self, role: str) -> str:
        stand_in = uid_of("stand-in", role)
        self._roles[stand_in] = role
        return stand_in

    def settle(self, results: list[Dataset], origins: Iterable[str] = ()) -> None:
        """`origins` stand for what the results were computed from, but do not hold."""
        digest = hashlib.sha256(" ".join(origins).encode())
        for result in results:
            for part in _content(result):
                digest.update(hashlib.sha256(part).digest())
        for result in results:
            for element in (*result.iterall(), *result.file_meta):
                if element.VR == "UI" and (role := self._roles.get(str(element.value))):
                    element.value = uid_of(digest.hexdigest(), role)


def _content(result: Dataset) -> Iterator[bytes]:
    for element in result.iterall():
        if not element.is_empty and not _is_time_of_making(element):
            value = len(element.value) if element.VR == "SQ" else element.value
            yield str(element.tag).encode()
            yield value if isinstance(value, bytes) else ascii(str(value)).encode()


def _is_time_of_making(element: DataElement) -> bool:
    copied = element.tag.group in _VISIT_GROUPS or element.keyword.startswith("Study")
    return element.VR in ("DA", "TM", "DT") and not copied
