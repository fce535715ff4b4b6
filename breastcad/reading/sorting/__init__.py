"""What each image shows, whose it is, and which are read together. No model runs here."""
