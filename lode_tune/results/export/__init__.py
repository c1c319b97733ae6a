"""Builds and checks `best.yaml`."""
