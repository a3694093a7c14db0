"""Released objects keep their attributes, and their methods take the same calls."""

from support.instances import instances
from support.surface import RELEASED, accepts


def test_objects_keep_their_members():
    lost = []
    for kind, instance in instances().items():
        for name, signature in RELEASED["members"][kind].items():
            kept = hasattr(instance, name)
            if not (kept and (signature is None or accepts(getattr(instance, name), signature))):
                lost.append(f"{kind}.{name}")
    assert lost == []
