"""Backbones, heads, and the copies of a network that methods keep."""
