"""Trained models on disk: their cards, their weights, and which one reads what."""
