"""The two papers behind BreastCAD, rebuilt as they describe themselves."""
