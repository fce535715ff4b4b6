"""A reading as plain data, and the one function that makes a call from it."""
