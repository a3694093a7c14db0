"""Work that is too long for the gap between two states, as a generator that pauses."""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Steps = Generator[None, None, Result]  # each ``yield`` lets the loop answer a state


def at_once(steps: Steps[Result]) -> Result:
    """Take all steps without a pause, and return their result."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: Result = end.value
        return result
