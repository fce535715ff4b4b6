"""The database and its folder. All SQL is here."""
