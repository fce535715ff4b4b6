"""Rebuilds BreastCAD's weights, and reruns the two papers behind it."""
