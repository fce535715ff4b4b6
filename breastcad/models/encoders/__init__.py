"""The pretrained networks, and where each one runs."""
