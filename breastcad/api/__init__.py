"""The Python calls, which docs/python.md describes. Each module is imported at its first use."""
