"""Backbones, the heads that read their tokens, and the bundles that store the heads."""
