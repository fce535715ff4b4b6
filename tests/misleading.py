"""One picture, in DICOM files whose headers say something that is untrue, loose or hidden."""

import io

import numpy as np
import pydicom
from PIL import Image
from pydicom import encaps, uid

from tests.forms import FORMS, compressed, deep, dicom, item, rgb, save

WINDOW = {"WindowCenter": 2048, "WindowWidth": 512}
RAMP = np.arange(4096, dtype=np.uint16)


def narrow(grey):
    """12-bit values that fill only WINDOW."""
    return np.rint(1792 + grey * (511 / 255)).astype(np.uint16)


def table(entries, bits, first=0, count=None, order="<"):
    made = item()
    made.add_new("LUTDescriptor", "US", [len(entries) if count is None else count, first, bits])
    made.add_new("LUTData", "OW", entries.astype(entries.dtype.newbyteorder(order)).tobytes())
    return [made]


def jpeg(pixels, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=98, **options)
    return stream.getvalue()


def with_stream(dataset, stream, syntax=uid.JPEGBaseline8Bit):
    dataset.PixelData = encaps.encapsulate([stream])
    dataset["PixelData"].VR = "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def retagged(dataset, **tags):
    """With tags that pydicom would not write together; None removes one."""
    dataset.update(item(**{key: value for key, value in tags.items() if value is not None}))
    for key in (key for key, value in tags.items() if value is None):
        del dataset[key]
    return dataset


def _cells(cells, bits=12, **tags):
    return retagged(dicom(cells), **{"BitsStored": bits, "HighBit": bits - 1} | tags)


def _overlaid(grey):
    cells = narrow(grey)
    cells[40:70, 30:120] |= 1 << 14
    cells[::9, 90] |= 1 << 12
    return cells


def _signed(grey):
    return deep(grey, 12).astype(np.int16) - 2048


def _tinted(grey):
    return (rgb(grey) * (1, 0.9, 0.7)).round().astype(np.uint8)


def _luminance(colours):
    return pydicom.pixels.convert_color_space(colours, "RGB", "YBR_FULL")


def _groups(**macros):
    return [item(**{keyword: [item(**tags)] for keyword, tags in macros.items()})]


def _with_white_text(cells):
    cells[:4, :4] = 65535
    return cells


def _big_endian(dataset):
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    if dataset.BitsAllocated == 16:
        dataset.PixelData = np.frombuffer(dataset.PixelData, "<u2").byteswap().tobytes()
    return dataset


def _palette(grey, entries, bits, order="<"):
    dataset = dicom(255 - grey, photometric="PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        name = f"{colour}PaletteColorLookupTable"
        dataset.add_new(f"{name}Descriptor", "US", [256, 0, bits])
        stored = entries[::-1].astype(entries.dtype.newbyteorder(order))
        dataset.add_new(f"{name}Data", "OW", stored.tobytes())
    return dataset


def _twelve(grey, **tags):
    return dicom(deep(grey, 12), bits=12, **tags)


_BUILDS = {
    # Depth, position and order of the bits
    "8 bits declared as 16": lambda g: dicom(g.astype(np.uint16)),
    "12 bits declared as 16": lambda g: dicom(deep(g, 12)),
    "12 bits declared as 16, inverted": lambda g: dicom(
        4095 - deep(g, 12), photometric="MONOCHROME1"
    ),
    "12 bits declared as 16, signed": lambda g: dicom(deep(g, 12).astype(np.int16)),
    "12 bits under 16-bit text": lambda g: dicom(_with_white_text(deep(g, 12))),
    "12 bits declared as 8": lambda g: _cells(deep(g, 12), 8),
    "12 bits declared as 10": lambda g: _cells(deep(g, 12), 10),
    "16 bits declared as 12": lambda g: _cells(deep(g, 16)),
    "no bit depth": lambda g: _cells(deep(g, 12), BitsStored=None, HighBit=None),
    "no sample count or sign": lambda g: _cells(
        deep(g, 12), SamplesPerPixel=None, PixelRepresentation=None, PhotometricInterpretation=None
    ),
    "high bit 15": lambda g: _cells(narrow(g) << 4, HighBit=15, **WINDOW),
    "high bit 13": lambda g: _cells(deep(g, 12) << 2, HighBit=13),
    "high bit 15, untrue": lambda g: _cells(narrow(g), HighBit=15, **WINDOW),
    "high bit 11, untrue": lambda g: _cells(deep(g, 12) << 4),
    "overlay bits": lambda g: _cells(_overlaid(g), **WINDOW),
    "overlay bits in JPEG 2000": lambda g: retagged(
        compressed(dicom(_overlaid(g), **WINDOW), uid.JPEG2000Lossless), BitsStored=12, HighBit=11
    ),
    "overlay bits in JPEG-LS": lambda g: retagged(
        compressed(dicom(_overlaid(g), **WINDOW), uid.JPEGLSLossless), BitsStored=12, HighBit=11
    ),
    "12-bit JPEG 2000 declared as 8": lambda g: retagged(
        compressed(_twelve(g), uid.JPEG2000Lossless), BitsAllocated=8, BitsStored=8, HighBit=7
    ),
    "8-bit JPEG-LS declared as 12": lambda g: retagged(
        compressed(dicom(g), uid.JPEGLSLossless), BitsAllocated=16, BitsStored=12, HighBit=11
    ),
    "signed, with no sign extension": lambda g: _cells(_signed(g) & 0xFFF),
    "signed, declared unsigned": lambda g: _cells(_signed(g).view(np.uint16), 16),
    "unsigned, declared signed": lambda g: _cells(deep(g, 16).view(np.int16), 16),
    "swapped bytes": lambda g: _cells(deep(g, 12).byteswap()),
    "swapped bytes in 16 bits": lambda g: _cells(deep(g, 14).byteswap(), 16),
    "swapped bytes, windowed": lambda g: _cells(narrow(g).byteswap(), **WINDOW),
    "big-endian table": lambda g: _big_endian(
        _twelve(g, VOILUTSequence=table(RAMP * 16, 16, order=">"))
    ),
    "big-endian palette": lambda g: _big_endian(_palette(g, RAMP[:256] * 256 + 128, 16, ">")),
    # Windows and tables
    "table narrower than declared": lambda g: _twelve(g, VOILUTSequence=table(RAMP, 16)),
    "table wider than declared": lambda g: _twelve(g, VOILUTSequence=table(RAMP * 16, 12)),
    "table shorter than declared": lambda g: _twelve(g, VOILUTSequence=table(RAMP, 12, count=0)),
    "table of bytes": lambda g: _twelve(g, VOILUTSequence=table((RAMP // 16).astype("u1"), 8)),
    "table with swapped bytes": lambda g: _twelve(g, VOILUTSequence=table(RAMP, 12, order=">")),
    "table from a negative value": lambda g: dicom(
        _signed(g), bits=12, VOILUTSequence=table(RAMP, 12, first=65536 - 2048)
    ),
    "table that misses the data": lambda g: dicom(g, VOILUTSequence=table(RAMP, 12, first=900)),
    "empty table": lambda g: dicom(narrow(g), bits=12, VOILUTSequence=[item()], **WINDOW),
    "narrow modality table": lambda g: _twelve(g, ModalityLUTSequence=table(RAMP, 16)),
    "modality table, then a window": lambda g: dicom(
        g, ModalityLUTSequence=table(narrow(np.arange(256)), 12), **WINDOW
    ),
    "presentation table": lambda g: dicom(255 - g, PresentationLUTSequence=table(4095 - RAMP, 12)),
    "8-bit palette declared as 16": lambda g: _palette(g, RAMP[:256].astype("u1"), 16),
    "12-bit palette": lambda g: _palette(g, deep(np.arange(256), 12), 16),
    "window of width 1": lambda g: dicom(g, WindowCenter=128, WindowWidth=1),
    "window of width 0": lambda g: dicom(g, WindowCenter=0, WindowWidth=0),
    "window above the data": lambda g: dicom(g, **WINDOW),
    "window above most of the data": lambda g: dicom(g, WindowCenter=200, WindowWidth=110),
    "8-bit window on 12 bits": lambda g: _twelve(g, WindowCenter=128, WindowWidth=256),
    "10-bit window on 12 bits": lambda g: _twelve(g, WindowCenter=512, WindowWidth=1024),
    "12-bit window on 8 bits": lambda g: dicom(g, WindowCenter=2048, WindowWidth=4096),
    "16-bit window on 12 bits": lambda g: dicom(deep(g, 12), WindowCenter=32768, WindowWidth=65536),
    "only the second window fits": lambda g: dicom(
        narrow(g), bits=12, WindowCenter=[100, 2048], WindowWidth=[200, 512]
    ),
    # Functional groups, and loose numbers
    "window for the frame": lambda g: dicom(
        narrow(g),
        bits=12,
        SharedFunctionalGroupsSequence=_groups(
            FrameVOILUTSequence={"WindowCenter": 2048, "WindowWidth": 900}
        ),
        PerFrameFunctionalGroupsSequence=_groups(FrameVOILUTSequence=WINDOW),
    ),
    "shared rescale and window": lambda g: dicom(
        narrow(g) + 100,
        bits=12,
        SharedFunctionalGroupsSequence=_groups(
            FrameVOILUTSequence=WINDOW,
            PixelValueTransformationSequence={"RescaleSlope": 1, "RescaleIntercept": -100},
        ),
    ),
    "empty numbers": lambda g: dicom(
        g, RescaleSlope="", RescaleIntercept="", WindowCenter="", NumberOfFrames=""
    ),
    "zero slope and frames": lambda g: dicom(
        narrow(g), bits=12, RescaleSlope=0, RescaleIntercept=0, NumberOfFrames=0, **WINDOW
    ),
    "intercept with no slope": lambda g: dicom(
        narrow(g) + 100, bits=12, RescaleIntercept=-100, **WINDOW
    ),
    # Colour
    "RGB tagged YBR": lambda g: retagged(dicom(_tinted(g)), PhotometricInterpretation="YBR_FULL"),
    "RGB tagged YBR 422": lambda g: retagged(
        dicom(rgb(g)), PhotometricInterpretation="YBR_FULL_422"
    ),
    "YBR tagged RGB": lambda g: dicom(_luminance(_tinted(g))),
    "RGB tagged grey": lambda g: retagged(dicom(rgb(g)), PhotometricInterpretation="MONOCHROME2"),
    "grey tagged RGB": lambda g: retagged(dicom(g), PhotometricInterpretation="RGB"),
    "no planar configuration": lambda g: retagged(dicom(rgb(g)), PlanarConfiguration=None),
    "interleaved, tagged planar": lambda g: dicom(_tinted(g), PlanarConfiguration=1),
    "planar, tagged interleaved": lambda g: dicom(
        rgb(g), PixelData=_tinted(g).transpose(2, 0, 1).tobytes()
    ),
    "12-bit RGB declared as 16": lambda g: dicom(rgb(deep(g, 12))),
    "RGB JPEG 2000 tagged YBR": lambda g: retagged(
        compressed(dicom(rgb(g)), uid.JPEG2000Lossless), PhotometricInterpretation="YBR_FULL"
    ),
    "bare subsampled JPEG tagged RGB": lambda g: with_stream(
        dicom(rgb(g)), b"\xff\xd8" + jpeg(rgb(g))[20:]
    ),
    "bare full JPEG tagged RGB": lambda g: with_stream(
        dicom(rgb(g)), b"\xff\xd8" + jpeg(rgb(g), subsampling=0)[20:]
    ),
    "RGB JPEG tagged YBR": lambda g: with_stream(
        dicom(rgb(g), photometric="YBR_FULL"), jpeg(rgb(g), keep_rgb=True)
    ),
    "colour JPEG tagged grey": lambda g: with_stream(dicom(g), jpeg(rgb(g))),
    "grey JPEG tagged RGB": lambda g: with_stream(dicom(rgb(g)), jpeg(g)),
    "baseline JPEG tagged as JPEG 2000": lambda g: with_stream(dicom(g), jpeg(g), uid.JPEG2000),
}


def with_commas(path, *numbers):
    content = path.read_bytes()
    for number in numbers:
        assert number in content
        content = content.replace(number, number.replace(b".", b","), 1)
    path.write_bytes(content)


def _commas(grey, path):
    tags = {"WindowCenter": "2048.0", "WindowWidth": "512.0", "RescaleSlope": "0.500"}
    save(dicom(narrow(grey) * 2, bits=13, RescaleIntercept=0, **tags), path)
    with_commas(path, *(number.encode() for number in tags.values()))


def _saved(build):
    return lambda grey, path: save(build(grey), path)


MISLEADING = {name: _saved(build) for name, build in _BUILDS.items()} | {"decimal commas": _commas}
EVERY_FORM = FORMS | MISLEADING
