"""The default models for recombined and for low-energy images."""
