"""Joint states in: assembling messages, the clock, plausibility and velocity."""
