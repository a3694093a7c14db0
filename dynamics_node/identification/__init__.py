"""Learning a model from recordings: excitation, estimation and validation."""
