"""The node that hands checked trajectories, with efforts, to another controller."""
