"""What all HTML pages share, and the workspace's index."""
