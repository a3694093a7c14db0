"""The parameters of the task-space modes and the observer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TaskSpaceParameters:
    """Task space and contact."""
