"""MoveIt's messages for the one link, as plain values; and saved as text or in a bag."""

import json

import numpy as np
import yaml

from dynamics_node.files.bag_writer import BagWriter
from dynamics_node.files.bags.message_types import MOVEIT, typestore

# The fields that matter here. A bag brings its own definitions, so no more are needed.
_FIELDS = {
    "CollisionObject": "std_msgs/Header header; geometry_msgs/Pose pose; string id;"
    "shape_msgs/SolidPrimitive[] primitives; geometry_msgs/Pose[] primitive_poses;"
    "shape_msgs/Mesh[] meshes; byte ADD=0; byte operation",
    "AttachedCollisionObject": "string link_name; CollisionObject object;"
    "trajectory_msgs/JointTrajectory detach_posture; float64 weight",
    "RobotState": "sensor_msgs/JointState joint_state;"
    "sensor_msgs/MultiDOFJointState multi_dof_joint_state;"
    "AttachedCollisionObject[] attached_collision_objects; bool is_diff",
    "RobotTrajectory": "trajectory_msgs/JointTrajectory joint_trajectory;"
    "trajectory_msgs/MultiDOFJointTrajectory multi_dof_joint_trajectory",
    "DisplayTrajectory": "RobotTrajectory[] trajectory; RobotState trajectory_start",
}
_DEFINITIONS = {
    MOVEIT + name: "\n".join(map(str.strip, text.split(";"))) for name, text in _FIELDS.items()
}


def vector(*values):
    return dict(zip("xyzw", map(float, values), strict=False))


def pose(*position, turn=(0, 0, 0, 1)):
    return {"position": vector(*position), "orientation": vector(*turn)}


def transform(*position, turn=(0, 0, 0, 1)):
    return {"translation": vector(*position), "rotation": vector(*turn)}


def attached(weight=30.0, link="tool", name="part", **solid):
    """Return a ball of 10 cm radius, 10 cm beyond the link, with any other fields."""
    ball = {"primitives": [{"type": 2, "dimensions": [0.1]}], "primitive_poses": [pose(0.1, 0, 0)]}
    opening = stage([0.0, 0.04], ["finger"])["joint_trajectory"]
    solid = {"id": name, "header": {"frame_id": link}, **ball, **solid}
    return {"link_name": link, "object": solid, "detach_posture": opening, "weight": weight}


def stage(positions=(0.0, 1.0), joints=("shoulder",), base=(), **fields):
    """Return a RobotTrajectory that rests at a position every 5 s."""
    times = [{"time_from_start": {"sec": 5 * index, "nanosec": 0}} for index in range(9)]
    rest = {"velocities": [0.0] * len(joints), "accelerations": [0.0] * len(joints)} | fields
    points = [
        {"positions": np.ravel(x).tolist(), **rest, **times[i]} for i, x in enumerate(positions)
    ]
    return {
        "joint_trajectory": {"joint_names": list(joints), "points": points},
        "multi_dof_joint_trajectory": {
            "joint_names": ["virtual_joint"] * bool(base),
            "points": [{"transforms": [x], **times[i]} for i, x in enumerate(base)],
        },
    }


def state(*objects, positions=None, **poses):
    positions = positions or {"shoulder": 0.0}
    return {
        "joint_state": {"name": [*positions], "position": [*positions.values()]},
        "multi_dof_joint_state": {
            "header": {"frame_id": "odom"},
            "joint_names": [*poses],
            "transforms": [*poses.values()],
        },
        "attached_collision_objects": list(objects),
    }


def display(start=None, *stages):
    return {"trajectory": list(stages or [stage()]), "trajectory_start": start or state()}


def saved(folder, message, suffix=".json"):
    """Save a message as text, or a DisplayTrajectory as a bag."""
    path = folder / f"plan{suffix}"
    if not suffix:
        return saved_bag(path, ("/display_planned_path", "DisplayTrajectory", message))
    path.write_text((json.dumps if suffix == ".json" else yaml.dump)(message))
    return path


def saved_bag(path, *messages):
    """Write (topic, type, values), a second apart."""
    store = typestore(*_DEFINITIONS.items())
    typed = [(topic, name if "/" in name else MOVEIT + name, x) for topic, name, x in messages]
    with BagWriter(path, _DEFINITIONS) as bag:
        for topic, name in {topic: name for topic, name, _ in typed}.items():
            bag.add_topic(topic, name)
        for second, (topic, name, values) in enumerate(typed):
            bag.write(
                topic, second * 10**9, bytes(store.serialize_cdr(_built(store, name, values), name))
            )
    return path


def _built(store, name, values):
    def field(kind, detail, value):
        if kind.name == "NAME":
            return _built(store, detail, value or {})
        if kind.name == "BASE":
            return value or ("" if detail[0] == "string" else 0)
        items = [field(*detail[0], item) for item in value or ()]
        is_number = detail[0][0].name == "BASE" and detail[0][1][0] != "string"
        return np.array(items, dtype=detail[0][1][0]) if is_number else items

    fields = store.fielddefs[name][1]
    return store.types[name](**{key: field(*kind, values.get(key)) for key, kind in fields})
