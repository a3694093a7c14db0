"""MJCF's equalities: those between joints are mimics, and those on one joint lock it."""

from dataclasses import dataclass, field

from dynamics_node.model.description.base import Mimic
from dynamics_node.model.description.mjcf.compiling import Model, library
from dynamics_node.model.description.mjcf.fields import driven_joints, names


@dataclass
class Equalities:
    """What the active equalities of a model come to.

    Attributes:
        mimics: By follower.
        locked: Positions, by joint.
        left_out: A sentence and a name for each of the others.
    """

    mimics: dict[str, Mimic] = field(default_factory=dict)
    locked: dict[str, float] = field(default_factory=dict)
    left_out: list[tuple[str, str]] = field(default_factory=list)

    def leader(self, joint: str) -> str:
        """Return the joint at the end of a chain of mimics."""
        return self.leader(self.mimics[joint].leader) if joint in self.mimics else joint


def equalities(model: Model) -> Equalities:
    """Read ``y - y0 = a0 + a1 (x - x0)``. Of two joints, one that has an actuator leads."""
    mujoco, joints, found = library(), names(model, "joint"), Equalities()
    driven = {joints[index] for index in driven_joints(model).values()}
    rest = model.qpos0[model.jnt_qposadr].tolist()
    for index, name in enumerate(names(model, "equality")):
        if not model.eq_active0[index]:
            continue
        first, second = model.eq_obj1id[index], model.eq_obj2id[index]
        offset, ratio, *higher = model.eq_data[index, :5].tolist()
        if model.eq_type[index] != int(mujoco.mjtEq.mjEQ_JOINT):
            sentence = "The equality {} is left out: closed loops and welds are not supported."
            found.left_out.append((sentence, name))
        elif second < 0 or not any([ratio, *higher]):
            found.locked[joints[first]] = rest[first] + offset
        elif any(higher):
            found.left_out.append(("The equality {} is not linear, and is left out.", name))
        else:
            y, x, offset = (
                joints[first],
                joints[second],
                rest[first] + offset - ratio * rest[second],
            )
            ways = [(y, Mimic(x, ratio, offset)), (x, Mimic(y, 1 / ratio, -offset / ratio))]
            ways = [way for way in ways if way[0] not in found.mimics]
            if ways and found.leader(x) != found.leader(y):
                follower, mimic = min(ways, key=lambda way: way[0] in driven)
                found.mimics[follower] = mimic
            else:
                sentence = (
                    "The equality {} ties joints that already follow others, and is left out."
                )
                found.left_out.append((sentence, name))
    return found
