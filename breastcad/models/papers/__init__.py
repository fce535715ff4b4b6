"""The two papers' own networks, which classify a whole picture and draw no outline."""
