"""Pictures and videos that are not DICOM."""
