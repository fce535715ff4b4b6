"""Many cases at once: manifests, folders and resumable output."""
