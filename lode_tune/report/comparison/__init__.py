"""Several studies side by side: which can be paired, which is best, and their tables and files."""
