"""A lock for each of many things, such as cases, that exists only while somebody wants it."""

import threading
from collections.abc import Hashable
from contextlib import AbstractContextManager
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[Hashable, AbstractContextManager[bool]] = WeakValueDictionary()
_making = threading.Lock()


def one_at_a_time(*key: Hashable) -> AbstractContextManager[bool]:
    """The thread that holds it may take it again."""
    with _making:
        return _locks.setdefault(key, threading.RLock())
