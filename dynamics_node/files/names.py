"""Matching the names in a file with the joints and the topic that were asked for."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from dynamics_node.errors import InputError


def normalised(name: str) -> str:
    """Return ``name`` without what spreadsheets and people change: letter case and separators."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def match_names(names: Sequence[str], joints: Collection[str]) -> tuple[str, ...]:
    """Return ``names``, each spelt as in ``joints`` if it can mean only one of them."""
    unmatched = [joint for joint in joints if joint not in names]
    counts = Counter(map(normalised, [*unmatched, *(name for name in names if name not in joints)]))
    spelling = {normalised(joint): joint for joint in unmatched if counts[normalised(joint)] == 2}
    return tuple(name if name in joints else spelling.get(normalised(name), name) for name in names)


def listed(names: Iterable[str], most: int = 8) -> str:
    """Return names for a message, cut short if they are many or long."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:80] for name in names[:most]) + rest


def topics_named(topics: Collection[str], topic: str, source: str) -> list[str]:
    """Return ``topic`` if it is among ``topics``, else those in that namespace; all if empty."""
    if not topic:
        return list(topics)
    name = topic.strip("/")
    found = [item for item in topics if item.strip("/") == name]
    found = found or [item for item in topics if item.lstrip("/").startswith(f"{name}/")]
    if not found:
        raise InputError(
            f"{source} has no joint states or trajectory under '{topic}'. "
            f"Choose among {listed(topics, 20)}."
        )
    return found


def only_topic(topics: Sequence[str], what: str, source: str) -> str:
    """Return the one topic, or the only one that is called joint_states."""
    usual = [topic for topic in topics if topic.rpartition("/")[2] == "joint_states"]
    if len(usual or topics) > 1:
        raise InputError(
            f"{source} has {what} on several topics: {listed(topics, 20)}. Choose one with --topic."
        )
    return (usual or topics)[0]
