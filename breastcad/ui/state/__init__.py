"""What a page has open, and who is reading it."""
