"""The demo: its script, the node processes that it starts, and its recorder."""
