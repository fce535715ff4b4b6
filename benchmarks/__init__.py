"""Measurements of speed, memory and concurrency. Tests never assert these."""
