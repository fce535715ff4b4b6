"""The case store: lists, their readings, and opinions. Nothing here draws or exports."""
