"""From Scans to a Reading: the one pipeline behind the app, the commands and the Python calls."""
