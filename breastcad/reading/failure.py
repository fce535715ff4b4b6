"""Refusals that say nothing of the files, which a batch or the node must not take as final."""

from breastcad.reading.result import Reading


class Failure(Reading):
    """BreastCAD itself failed."""


class PassingFailure(Failure):
    """The machine was short of memory, or its disk failed. It is tried again, and never stored."""
