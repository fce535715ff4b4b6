"""The far end of isolation.py: call each function that arrives, until the caller goes away."""

import contextlib
import faulthandler
import os
import pickle
import sys
import threading
import time
from typing import IO, Any

import psutil

_GRACE_SECONDS = 5


def main() -> None:
    # Decoders print, so the answers get a copy of standard output that nothing else writes to.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold a patient's file
    _send(os.getpid(), answers)
    while True:
        try:
            function, arguments, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # The caller enforces the time limit. This timer needs no Python thread to run, so it ends
        # a worker that is stuck inside a decoder when its caller has been killed.
        faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True)
        try:
            _send((True, function(*arguments)), answers)
        except Exception as error:
            _send((False, error), answers)
        faulthandler.cancel_dump_traceback_later()


def _send(answer: Any, answers: IO[bytes]) -> None:
    pickle.dump(answer, answers, protocol=5)  # 5 writes an array without copying it
    answers.flush()


def _die_with_caller(caller: int) -> None:
    """An idle worker sees its pipe close. A busy one needs this."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(caller)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_die_with_caller, args=(int(sys.argv[1]),), daemon=True).start()
    main()
