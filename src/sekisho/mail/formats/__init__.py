"""One reader for each kind of file. Each yields the `pieces` that it finds."""
