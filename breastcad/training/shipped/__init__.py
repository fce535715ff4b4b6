"""Training of the bundles that the app loads."""
