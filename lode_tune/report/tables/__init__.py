"""Tables, and their CSV, Markdown and LaTeX."""
