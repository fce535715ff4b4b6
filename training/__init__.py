"""Only the entry point of `python -m training`."""
