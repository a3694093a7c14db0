"""Running trajectories: goals, checking, the rendezvous, and the follower that takes over."""
