"""Why a model and a recording disagree.

First come faults of the set-up: each kind is a ``Fault``, which changes how the recording is read
(``setup``). ``evidence`` says how probable that makes the recording, whatever the links and drives
are, and ``search`` finds the faults that it supports. ``remainder`` describes what is left.
"""

from dynamics_node.identification.causes.cause import MISREADINGS, Cause
from dynamics_node.identification.causes.search import likely_causes

__all__ = ["MISREADINGS", "Cause", "likely_causes"]
