"""What a case's downloads are called."""

import re
import unicodedata

_EXTENSION = re.compile(r"\.(png|jpe?g|tiff?|bmp|webp|gif|dcm|dicom|zip)\b", re.IGNORECASE)
_LONGEST = 48  # characters, each of up to four bytes, where a file's name has 255


def file_stem(case: str, suffix: str = "reading") -> str:
    """The case's letters and digits. The suffix keeps a case called CON from being a device."""
    words = re.findall(r"[\w-]+", _EXTENSION.sub("", unicodedata.normalize("NFC", case)))
    # The end is kept, as a folder's files differ there.
    name = "_".join(words)[-_LONGEST:].strip("_-")
    return f"{name}-{suffix}" if name else suffix
