"""The node that answers questions about the model, and its services."""
