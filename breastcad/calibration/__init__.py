"""From scores to probabilities, uncertainty and decisions."""
