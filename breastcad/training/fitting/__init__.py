"""The steps that train a localiser, a close-up and a judge."""
