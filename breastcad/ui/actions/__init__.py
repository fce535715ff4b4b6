"""What the reader's clicks, keys and uploads do."""
