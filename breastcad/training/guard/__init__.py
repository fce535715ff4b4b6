"""The guard, which checks every upload."""
