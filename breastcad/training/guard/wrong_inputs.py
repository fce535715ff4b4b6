"""Pictures that the guard must refuse. They measure it, and are never used to fit it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pydicom
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_sample_images

from breastcad.errors import MissingExtraError, RefusedError
from breastcad.imaging.dicom.file import read_header
from breastcad.imaging.load import is_dicom, load_scan
from breastcad.imaging.scan import Pixels
from breastcad.training.datasets.sample import files_under

_PHOTOGRAPHS = (
    "astronaut", "brick", "camera", "cell", "chelsea", "clock", "coffee", "coins", "grass",
    "gravel", "hubble_deep_field", "immunohistochemistry", "moon", "retina", "rocket",
)  # fmt: skip
_WORDS = "patient report left right no mass seen follow up in 12 months dated signed clinic".split()  # noqa: SIM905


def wrong_inputs(data: Path, each: int) -> Iterator[tuple[str, str, Pixels]]:
    """The kind of mistake, the picture it came from, and `each` versions of that picture."""
    try:
        from skimage import data as library
    except ModuleNotFoundError as error:
        raise MissingExtraError("scikit-image", "training") from error
    rng = np.random.default_rng(0)
    photographs = {name: getattr(library, name)() for name in _PHOTOGRAPHS}
    photographs |= {f"sample {n}": image for n, image in enumerate(load_sample_images().images)}
    originals = [
        ("greyscale photographs", name, np.asarray(Image.fromarray(image).convert("L")))
        for name, image in photographs.items()
    ]
    originals += [("CT and MR", name, pixels) for name, pixels in _ct_and_mr(data)]
    originals += [("text pages", name, getattr(library, name)()) for name in ("page", "text")]
    originals += [("text pages", f"page {n}", _page(rng)) for n in range(10)]
    originals += [("noise", f"noise {n}", _noise(rng, n)) for n in range(12)]
    for kind, name, pixels in originals:
        yield kind, name, pixels
        for _ in range(each - 1):
            height, width = (int(side * rng.uniform(0.7, 1)) for side in pixels.shape)
            y, x = rng.integers(np.subtract(pixels.shape, (height, width)) + 1)
            crop = pixels[y : y + height, x : x + width]
            yield kind, name, np.ascontiguousarray(crop[:, :: rng.choice([1, -1])])


def _ct_and_mr(data: Path) -> Iterator[tuple[str, Pixels]]:
    """Each distinct slice that pydicom bundles or the data folder holds, with its tags stripped."""
    bundled = Path(pydicom.__file__).parent / "data" / "test_files"
    seen = set()
    for path in (
        p for folder in (bundled, data) for p in files_under(folder) if p.suffix == ".dcm"
    ):
        if not is_dicom(path):
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                header = read_header(path)
                if header.get("Modality") not in ("CT", "MR"):
                    continue
                header.Modality = "OT"
                if "WindowCenter" not in header:
                    header.WindowCenter, header.WindowWidth = 40, 400  # soft tissue
                header.save_as(Path(folder, "untagged"))
                pixels = load_scan(Path(folder, "untagged")).pixels
            except (RefusedError, ValueError, OSError):
                continue  # some of pydicom's files are broken on purpose
        if (key := pixels.tobytes()) not in seen:
            seen.add(key)
            yield path.stem, pixels


def _page(rng: np.random.Generator) -> Pixels:
    paper, size = int(rng.choice([255, 225, 0])), int(rng.integers(12, 34))
    page = Image.new("L", (850, 1100), paper)
    lines = [" ".join(rng.choice(_WORDS, rng.integers(3, 14))) for _ in range(rng.integers(8, 40))]
    font = ImageFont.load_default(size)
    ImageDraw.Draw(page).text((50, 60), "\n".join(lines), 255 - paper, font, spacing=size // 2)
    return np.asarray(page)


def _noise(rng: np.random.Generator, number: int) -> Pixels:
    draw = (rng.uniform, rng.normal, rng.rayleigh)[number % 3](size=(500, 500))
    blur = (0.1, 1, 2.5, 6)[number % 4]
    smooth = cv2.GaussianBlur(draw, (0, 0), blur)
    return (255 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.uint8)
