"""Faster ways to run a step. Each is checked against plain torch before it is used."""
