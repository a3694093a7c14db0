"""A description and parameters in, a Robot out: its dynamics, kinematics, drives and payload.

``robot.py`` builds, copies and changes a robot. Its methods come from ``kinematics.py``,
``dynamics.py``, ``derivatives.py`` and ``driver.py``, which check their arguments and call
``tree.py`` and ``drives/``.
"""

from dynamics_node.errors import require_core

require_core()
