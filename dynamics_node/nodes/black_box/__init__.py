"""Saving the black box of a node: its service, and the process that writes the files."""
