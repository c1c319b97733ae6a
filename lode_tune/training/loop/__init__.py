"""The one training loop: its tasks, its steps and its scores."""
