"""From folders, zips, discs and images in memory to a list of files."""
