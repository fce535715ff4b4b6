"""Run a decoder in another process, so that a crash, a hang or a memory blow-up costs one file.

A worker is started on first use and kept. It is a plain subprocess: `multiprocessing` would run
the caller's script again, and needs that script to guard its `__main__`.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import psutil

from breastcad.errors import BreastCADError, RefusedError
from breastcad.imaging import limits

Result = TypeVar("Result")
_WORKERS = 2  # so that one slow file does not hold up everybody else's
_WATCH_EVERY_SECONDS = 0.02
# Otherwise glibc asks the system afresh for each copy of a picture, which doubles the time.
_REUSED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(8 << 20), "MALLOC_TRIM_THRESHOLD_": str(32 << 20)}


def isolated(function: Callable[..., Result], *arguments: object) -> Result:
    """`function(*arguments)`, called in a worker. The function must be importable by its name."""
    try:
        return _pool.call(function, arguments, fresh=False)
    except _WorkerDiedError:
        pass
    # The worker may have been killed from outside, or harmed by an earlier file. Only a file that
    # also ends a new one is to blame.
    try:
        return _pool.call(function, arguments, fresh=True)
    except _WorkerDiedError:
        raise DecoderStoppedError("it is damaged, and stopped the decoder") from None


class DecoderStoppedError(RefusedError):
    """The call ended two workers in a row."""


class _WorkerDiedError(Exception):
    pass


class _Worker:
    def __init__(self) -> None:
        failure = BreastCADError(
            "The image decoder could not be started. The computer may be short of memory, or the "
            "installation incomplete."
        )
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "breastcad.imaging.worker", str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # decoders quote header values
                env=_environment(),
                start_new_session=True,  # Ctrl-C is for the caller
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise failure from error
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._excess: str | None = None
        try:
            # On Windows the process that we started may be only a launcher, so ask for the id.
            self._usage = psutil.Process(pickle.load(self._answers))
        except (EOFError, pickle.UnpicklingError, psutil.Error) as error:
            self.stop()
            raise failure from error

    def call(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> tuple[bool, Any]:
        """Whether the function returned, and then its result or its exception."""
        done = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(done,), daemon=True)
        watcher.start()
        try:
            pickle.dump((function, arguments, limits.DECODING_SECONDS), self._requests)
            self._requests.flush()
            return pickle.load(self._answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise (RefusedError(self._excess) if self._excess else _WorkerDiedError) from None
        finally:
            done.set()
            watcher.join()

    def stop(self) -> None:
        self._process.kill()
        for pipe in (self._requests, self._answers):
            with contextlib.suppress(OSError):
                pipe.close()
        self._process.wait()

    def is_alive(self) -> bool:
        return self._excess is None and self._process.poll() is None

    def _watch(self, done: threading.Event) -> None:
        seconds, memory = limits.DECODING_SECONDS, limits.DECODING_BYTES
        spent, last = 0.0, time.monotonic()
        with contextlib.suppress(psutil.Error):  # it died by itself
            while not done.wait(_WATCH_EVERY_SECONDS):
                now = time.monotonic()
                # A long gap means that the caller was suspended, which is not the file's fault.
                spent, last = spent + min(now - last, 1), now
                if spent > seconds:
                    need = f"{seconds} seconds"
                elif self._usage.memory_info().rss > memory:
                    need = f"{memory // 1_000_000} MB of memory"
                else:
                    continue
                self._excess = f"decoding it takes over the limit of {need}; it may be damaged"
                self._usage.kill()
                return


class _Pool:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start with no workers: a forked child must not talk through its parent's pipes."""
        self._places = threading.Semaphore(_WORKERS)
        self._idle: list[_Worker] = []

    def call(
        self, function: Callable[..., Result], arguments: tuple[object, ...], fresh: bool
    ) -> Result:
        with self._places:
            worker = self._take_idle()
            if worker and (fresh or not worker.is_alive()):
                worker.stop()
                worker = None
            worker = worker or _Worker()
            try:
                returned, answer = worker.call(function, arguments)
            except BaseException:
                worker.stop()  # after Ctrl-C too, or its late answer would go to the next file
                raise
            self._idle.append(worker)
        if not returned:
            raise answer
        return answer

    def close(self) -> None:
        while worker := self._take_idle():
            worker.stop()

    def _take_idle(self) -> _Worker | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


def _environment() -> dict[str, str]:
    """The worker imports what the caller would, and keeps to one thread."""
    folders = [str(Path(folder).absolute()) for folder in sys.path]
    home = str(Path(__file__).absolute().parents[2])
    search = os.pathsep.join(folders if home in folders else [home, *folders])
    threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    return {**os.environ, **_REUSED_MEMORY, "PYTHONPATH": search, **dict.fromkeys(threads, "1")}


_pool = _Pool()
atexit.register(_pool.close)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.forget)
