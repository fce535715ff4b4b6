"""Inputs for the benchmarks: real images where BREASTCAD_DATA is set, else phantoms."""

from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset, uid

from breastcad.imaging.data_folder import data_images
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import cesm_phantom, save_phantom, ultrasound_phantom
from breastcad.imaging.scan import Kind, View


def ultrasound_files(folder: Path, count: int) -> list[Path]:
    real = [path for name, path in sorted(data_images().items()) if name.startswith("bus_")]
    return real[:count] or [
        save_phantom(
            ultrasound_phantom(seed % 2 > 0, seed), folder / f"{seed}.png", Kind.ULTRASOUND
        )
        for seed in range(count)
    ]


def cesm_pair(folder: Path) -> list[Path]:
    return [
        data_images().get(f"P3_L_CM_{view}")
        or save_phantom(
            cesm_phantom(Kind.RECOMBINED, view), folder / f"{view}.png", Kind.RECOMBINED
        )
        for view in View
    ]


def large_dicom_pair(folder: Path) -> list[Path]:
    """The same views as 12-bit 3,000 × 4,000 DICOM, with a detector's black margin."""
    paths = []
    for source in cesm_pair(folder):
        pixels = np.zeros((4000, 3000), np.uint16)
        pixels[200:3800, :2200] = cv2.resize(
            load_scan(source).pixels.astype(np.uint16) * 16, (2200, 3600)
        )
        image = Dataset()
        image.SOPClassUID, image.Modality = (
            uid.DigitalMammographyXRayImageStorageForPresentation,
            "MG",
        )
        image.ImageType = ["DERIVED", "PRIMARY", "RECOMBINED"]
        image.WindowCenter, image.WindowWidth = 2048, 4096
        image.set_pixel_data(pixels, "MONOCHROME2", 12)
        paths.append(folder / f"{source.stem}.dcm")
        image.save_as(paths[-1], enforce_file_format=True)
    return paths
