"""From a file to a Scan. Nothing else opens a user's image."""
