"""What a study keeps on disk, and everything that can be read from it."""
