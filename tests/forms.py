"""One picture, written in each of the forms that clinics produce."""

import contextlib
import io
import tempfile
from pathlib import Path

import cv2
import gdcm
import numpy as np
import pydicom
from PIL import Image
from pydicom import Dataset, encaps, uid
from pydicom.pixels import get_encoder

from breastcad.imaging.phantoms import ultrasound_phantom

SOP_CLASSES = {
    "US": uid.UltrasoundImageStorage,
    "MG": uid.DigitalMammographyXRayImageStorageForPresentation,
}


def item(**tags):
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def dicom(pixels, modality="OT", photometric=None, bits=None, **tags):
    dataset = item(
        SOPClassUID=SOP_CLASSES.get(modality, uid.SecondaryCaptureImageStorage),
        Modality=modality,
        PatientName="Secret^Name",
        PatientID="SECRET-ID",
        StudyInstanceUID="1.2.826.0.1.3680043.8.498.1",
        SeriesInstanceUID=uid.generate_uid(),
    )
    photometric = photometric or ("RGB" if pixels.shape[-1] == 3 else "MONOCHROME2")
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    dataset.update(item(**tags))
    return dataset


def save(dataset, path):
    dataset.save_as(path, enforce_file_format=True)
    return path


def mammogram(pixels, path, view="CC", side="L", kind="RECOMBINED", **tags):
    code = {"CC": "399162004", "MLO": "399368009", "ML": "399260004"}[view]
    described = {
        "ImageType": ["DERIVED", "PRIMARY", "", kind],
        "ImageLaterality": side,
        "ViewCodeSequence": [item(CodeValue=code, CodingSchemeDesignator="SCT")],
        "ImagerPixelSpacing": [0.4, 0.3],
    }
    return save(dicom(pixels, "MG", **described | tags), path)


def region(x0, y0, x1, y1, **tags):
    box = {"MinX0": x0, "MinY0": y0, "MaxX1": x1 - 1, "MaxY1": y1 - 1}
    usual = {"RegionSpatialFormat": 1, "RegionDataType": 1, "PhysicalUnitsXDirection": 3}
    usual |= {"PhysicalDeltaX": 0.01, "PhysicalDeltaY": 0.01}
    return item(**{f"RegionLocation{k}": v for k, v in box.items()}, **usual | tags)


def deep(grey, bits):
    return np.rint(grey / 255 * (2**bits - 1)).astype(np.uint16)


def rgb(grey):
    return np.dstack([grey] * 3)


def _as_dicom(build):
    return lambda grey, path: save(build(grey), path)


def compressed(dataset, syntax):
    """GDCM writes what pydicom can't: lossless JPEG, and on Python 3.14 JPEG-LS."""
    with contextlib.suppress(NotImplementedError):
        if get_encoder(syntax).is_available:
            dataset.compress(syntax)
            return dataset
    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    with tempfile.TemporaryDirectory() as folder:
        reader.SetFileName(str(save(dataset, Path(folder, "plain"))))
        assert reader.Read()
        change.SetTransferSyntax(
            gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(str.__str__(syntax)))
        )
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(str(path := Path(folder, "compressed")))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
        return pydicom.dcmread(path)


def _compressed(syntax):
    return _as_dicom(lambda grey: compressed(dicom(deep(grey, 12), bits=12), syntax))


def _jpeg_baseline(grey, colour):
    Image.fromarray(rgb(grey) if colour else grey).save(
        jpeg := io.BytesIO(), "JPEG", quality=98, subsampling=1
    )
    dataset = dicom(rgb(grey) if colour else grey, PixelData=encaps.encapsulate([jpeg.getvalue()]))
    dataset.PhotometricInterpretation = "YBR_FULL_422" if colour else "MONOCHROME2"
    dataset["PixelData"].is_undefined_length = True
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    return dataset


def _sigmoid(grey):
    shown = np.clip(grey / 255, 1e-3, 1 - 1e-3)
    stored = np.rint(2000 + 250 * np.log(shown / (1 - shown))).astype(np.uint16)
    return dicom(stored, bits=12, WindowCenter=2000, WindowWidth=1000, VOILUTFunction="SIGMOID")


def _voi_table(grey):
    table = item(LUTDescriptor=[4096, 100, 16])
    table.add_new("LUTData", "OW", (np.linspace(0, 1, 4096) ** 2 * 65535).astype("<u2").tobytes())
    return dicom(
        (100 + np.rint(np.sqrt(grey / 255) * 4095)).astype(np.uint16),
        bits=14,
        VOILUTSequence=[table],
    )


def _padded(grey):
    dataset = dicom(
        np.where(grey == 0, 4000, grey.astype(np.uint16)),
        bits=12,
        WindowCenter=128,
        WindowWidth=256,
    )
    dataset.add_new("PixelPaddingValue", "US", 4000)
    return dataset


def _palette(grey):
    dataset = dicom(255 - grey, photometric="PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        setattr(
            dataset,
            f"{colour}PaletteColorLookupTableData",
            (np.arange(255, -1, -1) * 257).astype("<u2").tobytes(),
        )
    return dataset


def _planar(grey):
    return dicom(rgb(grey), PlanarConfiguration=1, PixelData=np.stack([grey] * 3).tobytes())


def _bare(grey, path):
    dataset = dicom(grey)
    del dataset.file_meta
    pydicom.dcmwrite(path, dataset, implicit_vr=True, little_endian=True)


def _deflated(grey):
    dataset = dicom(grey)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    return dataset


def _rotated(grey, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(path, "JPEG", quality=98, exif=exif)


def _raster(format, convert=lambda grey: grey, mode=None, **options):
    def write(grey, path):
        image = Image.fromarray(convert(grey))
        (image.convert(mode) if mode else image).save(path, format, **options)

    return write


def _tinted(grey):
    return (rgb(grey) * (1, 0.9, 0.7)).round().astype(np.uint8)


def _cine(grey):
    return dicom(np.stack([grey * 0, grey, grey * 0]))


FORMS = {
    "plain DICOM": _as_dicom(dicom),
    "MONOCHROME1": _as_dicom(
        lambda g: dicom(4095 - deep(g, 12), photometric="MONOCHROME1", bits=12)
    ),
    "MONOCHROME1, rescaled and windowed": _as_dicom(
        lambda g: dicom(
            (255 - g).astype(np.uint16) * 4,
            photometric="MONOCHROME1",
            RescaleSlope=0.5,
            RescaleIntercept=-100,
            WindowCenter=155.5,
            WindowWidth=511,
            PresentationLUTShape="INVERSE",
        )
    ),
    "several windows": _as_dicom(
        lambda g: dicom(
            g.astype(np.uint16) + 1000, bits=12, WindowCenter=[1128, 500], WindowWidth=[256, 90]
        )
    ),
    "sigmoid": _as_dicom(_sigmoid),
    "VOI LUT": _as_dicom(_voi_table),
    "padding value": _as_dicom(_padded),
    "10 bits": _as_dicom(lambda g: dicom(deep(g, 10), bits=10)),
    "14 bits": _as_dicom(lambda g: dicom(deep(g, 14), bits=14)),
    "signed": _as_dicom(lambda g: dicom(deep(g, 12).astype(np.int16) - 2048, bits=12)),
    "JPEG baseline": _as_dicom(lambda g: _jpeg_baseline(g, colour=False)),
    "JPEG baseline, YBR": _as_dicom(lambda g: _jpeg_baseline(g, colour=True)),
    "JPEG lossless": _compressed(uid.JPEGLosslessSV1),
    "JPEG-LS": _compressed(uid.JPEGLSLossless),
    "JPEG 2000": _compressed(uid.JPEG2000Lossless),
    "RLE": _compressed(uid.RLELossless),
    "deflated": _as_dicom(_deflated),
    "YBR": _as_dicom(
        lambda g: dicom(np.dstack([g, *[np.full_like(g, 128)] * 2]), photometric="YBR_FULL")
    ),
    "palette colour": _as_dicom(_palette),
    "planar RGB": _as_dicom(_planar),
    "tinted": _as_dicom(lambda g: dicom(_tinted(g), UltrasoundColorDataPresent=1)),
    "no preamble or transfer syntax": _bare,
    "cine": _as_dicom(_cine),
    "16-bit PNG": _raster("PNG", lambda g: deep(g, 16)),
    "12 bits in a 16-bit PNG": _raster("PNG", lambda g: deep(g, 12)),
    "12 bits in a 16-bit RGB PNG": lambda g, path: path.write_bytes(
        cv2.imencode(".png", rgb(deep(g, 12)))[1]
    ),
    "12 bits in a 16-bit TIFF": _raster("TIFF", lambda g: deep(g, 12)),
    "alpha": _raster("PNG", mode="RGBA"),
    "palette PNG": _raster("PNG", mode="P"),
    "CMYK": _raster("JPEG", mode="CMYK", quality=98),
    "EXIF rotation": _rotated,
    "BMP": _raster("BMP"),
    "WebP": _raster("WEBP", lossless=True),
}
LOSSY = {"JPEG baseline", "JPEG baseline, YBR", "CMYK", "EXIF rotation"}


def on_scanner_screen(grey, left=130, top=90):
    """The picture among a title bar, text, a ruler and a grey scale."""
    height, width = grey.shape
    screen = np.zeros((height + top + 70, width + left + 150), np.uint8)
    screen[:40] = 60
    screen[top : top + height, left : left + width] = grey
    screen[top : top + 200, 20:38] = np.linspace(255, 0, 200)[:, None]
    for row, words in enumerate(("CLINIC 12L5", "Gn 62 DR 70", "LT BREAST")):
        cv2.putText(screen, words, (left + width + 25, top + 30 * row), 0, 0.5, 255)
    cv2.putText(screen, "GENERAL HOSPITAL   MI 0.9", (10, 28), 0, 0.7, 255, 2)
    screen[top : top + height : 25, left + width + 6 : left + width + 16] = 255
    return screen, (left, top)


def on_detector(grey, left=0, top=60):
    """The breast with a wide black margin and a corner label."""
    height, width = grey.shape
    plate = np.zeros((height + 2 * top, width + left + 400), np.uint8)
    plate[top : top + height, left : left + width] = grey
    cv2.putText(plate, "L CC", (left + width + 180, 70), 0, 2, 255, 7)
    return plate, (left, top)


def video(frames, path):
    codec = cv2.VideoWriter.fourcc(*("mp4v" if path.suffix == ".mp4" else "MJPG"))
    writer = cv2.VideoWriter(str(path), codec, 10, frames[0].shape[::-1])
    for frame in frames:
        writer.write(rgb(frame))
    writer.release()
    return path


def sweep(count=20, clearest=5):
    """Ultrasound frames, of which only those within one of `clearest` show a mass."""
    mass, tissue = ultrasound_phantom(True), ultrasound_phantom(True, lesion=False)
    return [mass if abs(frame - clearest) <= 1 else tissue for frame in range(1, count + 1)]
