import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from breastcad.errors import RefusedError
from breastcad.imaging import limits
from breastcad.ui.server import uploads

LIMIT = 3_000_000


class Upload:
    def __init__(self, sizes):
        files = [("files", (str(number), bytes(size))) for number, size in enumerate(sizes)]
        request = httpx.Request("POST", "/", files=files)
        self.headers = request.headers
        self.body = request.read()

    async def stream(self):
        for start in range(0, len(self.body), 65_536):
            yield self.body[start : start + 65_536]
        yield b""


@pytest.fixture
def received(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", LIMIT)
    # In a thread of its own, as a browser test may have an event loop running in this one.
    with ThreadPoolExecutor(1) as thread:
        yield lambda sizes: thread.submit(
            asyncio.run, uploads._received(Upload(sizes), tmp_path)
        ).result()


def test_files_at_the_limit_arrive_whole(received):
    assert [Path(path).stat().st_size for path in received([LIMIT] * 3)] == [LIMIT] * 3


@pytest.mark.parametrize("sizes", [[LIMIT + 20_000], [10, LIMIT + 20_000], [3 * LIMIT, 10]])
def test_a_file_over_the_limit_is_refused_wherever_it_stands(received, sizes):
    with pytest.raises(RefusedError, match="over the limit of 3 MB"):
        received(sizes)
