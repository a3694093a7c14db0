"""The fit: its unknowns, the terms to choose from, the estimator, and the model that results."""
