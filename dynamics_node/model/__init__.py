"""URDF and parameters in, a Robot out: dynamics, kinematics, drives and payload."""
