"""The larger parts of the identification benchmark."""
