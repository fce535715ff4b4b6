"""Marks, outlines and heatmaps."""
