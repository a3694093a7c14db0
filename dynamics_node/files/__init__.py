"""Trajectories and recordings, in and out: CSV, YAML, JSON and rosbag2.

``trajectories``, ``recordings`` and ``bag_writer`` are the public entry points. Each format has a
folder, and ``repair`` turns the rows of any of them into a recording.
"""
