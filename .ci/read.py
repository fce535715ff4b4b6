"""Read a DICOM image through the app at the address given, and fail unless it has a probability."""

import os
import sys
import tempfile
from pathlib import Path

from gradio_client import Client, handle_file
from pydicom import Dataset, uid

from breastcad.imaging.phantoms import ultrasound_phantom


def image(folder: Path) -> Path:
    """A scanner's own file, or without the data sets a drawn one."""
    data = os.environ.get("BREASTCAD_DATA")
    if data and (real := Path(data, "samples/dicom/breast-us-1.dcm")).exists():
        return real
    dataset = Dataset()
    dataset.SOPClassUID, dataset.Modality = uid.UltrasoundImageStorage, "US"
    dataset.set_pixel_data(ultrasound_phantom(True), "MONOCHROME2", 8)
    dataset.save_as(drawn := folder / "drawn.dcm", enforce_file_format=True)
    return drawn


def main(address: str) -> None:
    client = Client(address, verbose=False, analytics_enabled=False)
    with tempfile.TemporaryDirectory() as folder:
        path = image(Path(folder))
        (result,) = client.predict([handle_file(path)], api_name="/ultrasound")
    print(f"{path.name}: {result['probabilities']}")
    if not result["probabilities"] or not all(0 < p < 1 for p in result["probabilities"].values()):
        sys.exit(f"The reading has no probability: {result}")


if __name__ == "__main__":
    main(sys.argv[1])
