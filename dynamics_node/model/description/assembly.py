"""A tree in URDF's terms, from formats whose joints need not lie at their link's origin."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.model.description.base import Joint, Link
from dynamics_node.model.description.placement import angles_of

WORLD = "world"


@dataclass(frozen=True, eq=False)
class Freedom:
    """One way in which a link moves against its parent.

    Attributes:
        joint: With its axis in the link; its ends and origin are still open.
        anchor: A point on the axis, in the link.
        reference: The joint's position when the link is at its stated pose.
    """

    joint: Joint
    anchor: Array = field(default_factory=lambda: np.zeros(3))
    reference: float = 0.0


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return ``name``, with a number if it is taken."""
    return next(x for k in count(1) if (x := name if k == 1 else f"{name}_{k}") not in taken)


class Assembly:
    """Links and joints. Massless links are added between the joints of one link."""

    def __init__(self, names: Collection[str]) -> None:
        """Keep ``names``, those of the file's links and joints, from what is added."""
        self.links: dict[str, Link] = {}
        self.joints: list[Joint] = []
        self._taken = set(names)

    def new_name(self, wish: str) -> str:
        """Return a name that nothing has yet."""
        self._taken.add(name := unused_name(wish, self._taken))
        return name

    def attach(self, parent: str, child: str, pose: pin.SE3, freedoms: Sequence[Freedom]) -> None:
        """Put ``child`` at ``pose`` in ``parent``; the first of ``freedoms`` carries the next."""
        for index, freedom in enumerate(freedoms):
            joint, axis = freedom.joint, np.array(freedom.joint.axis)
            turns = joint.kind in ("revolute", "continuous")
            anchor = pin.SE3(np.eye(3), freedom.anchor * turns)
            back = pin.exp6(-freedom.reference * np.concatenate([axis * (not turns), axis * turns]))
            last = index == len(freedoms) - 1 and not anchor.translation.any()
            link = child if last else self.new_name(f"{joint.name}_frame")
            self._add(joint, parent, link, pose * anchor * back)
            parent, pose = link, anchor.inverse()
        if parent != child:
            self._add(Joint(self.new_name(f"{child}_fixed"), "fixed", "", ""), parent, child, pose)

    def _add(self, joint: Joint, parent: str, child: str, pose: pin.SE3) -> None:
        self.links.setdefault(child, Link())
        xyz, rpy = tuple(pose.translation.tolist()), angles_of(pose.rotation)
        self.joints.append(replace(joint, parent=parent, child=child, xyz=xyz, rpy=rpy))


def is_upright(pose: pin.SE3) -> bool:
    """Tell whether a free link can be the root: gravity is the same in it as in the world."""
    return bool(np.allclose(pose.rotation, np.eye(3), rtol=0, atol=1e-12))
