"""A DICOM node that reads the studies sent to it."""
