"""How large an input may be. Past these, it is refused before memory is spent on it."""

from dynamics_node.errors import TooLargeError

MAX_JOINTS = 256
MAX_POINTS = 1_000_000  # in one trajectory
MAX_DURATION = 7 * 24 * 3600.0  # [s] of one trajectory
MAX_TEXT_BYTES = 64 * 2**20  # a URDF, YAML or JSON file, which is parsed in one piece


def check_size(what: str, size: float, limit: float, unit: str, cure: str) -> None:
    """Raise :class:`TooLargeError` if ``size`` is past ``limit``."""
    if size > limit:
        raise TooLargeError(f"{what} has {size:,.0f} {unit}; the limit is {limit:,.0f}. {cure}")
