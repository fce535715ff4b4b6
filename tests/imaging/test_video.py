import numpy as np
import pytest

from breastcad.errors import RefusedError
from breastcad.imaging.load import load_scan
from tests.forms import video
from tests.shortcuts import phantom


@pytest.mark.parametrize("name", ["a.avi", "a.mp4"])
def test_a_clip_gives_its_middle_frame_or_the_one_asked_for(name, tmp_path):
    frames = [phantom() // 2 + 4 * number for number in range(30)]
    path = video(frames, tmp_path / name).rename(tmp_path / "no ending")
    for asked, expected in ((None, 15), (1, 1), (23, 23), (30, 30)):
        scan = load_scan(path, frame=asked)
        nearest = np.argmin([abs(scan.shown.mean() - frame.mean()) for frame in frames]) + 1
        assert (scan.frame, scan.frame_count) == (expected, 30) and abs(nearest - expected) <= 1
    with pytest.raises(RefusedError, match="frames 1 to 30, so there is no frame 31"):
        load_scan(path, frame=31)
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(RefusedError, match="damaged"):
        load_scan(path)
