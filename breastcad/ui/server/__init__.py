"""What stands between the browser and the page: who may come in, and the files that pass."""
