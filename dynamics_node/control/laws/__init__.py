"""From a state and a reference to efforts: the laws, their gains, and which one runs."""
