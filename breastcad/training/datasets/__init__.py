"""Loaders that turn a publisher's download into Samples."""
