"""CSV files: what the columns mean, the numbers under them, and the motion that they give."""
