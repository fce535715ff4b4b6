"""From a Scan to a model's input, and back to the original's pixels."""
