"""DICOM files: their tags, their frames, and how they ask to be shown."""
