"""Studies: their preparation, their search, and its execution on Ray."""
