"""The charts, as Plotly figures in plain dictionaries."""
