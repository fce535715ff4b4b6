"""What is open, as HTML. The markup is in `breastcad/templates`."""
