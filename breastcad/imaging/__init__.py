"""From a file to a Scan. Nothing else opens a user's image."""

from breastcad.imaging.decoders import protect_gdcm

protect_gdcm()
