"""What a fit leaves open: its distribution, models drawn from it, and its file."""
