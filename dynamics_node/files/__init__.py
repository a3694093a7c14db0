"""Trajectories and recordings, in and out: CSV, YAML, JSON and rosbag2."""
