"""A mass m that the model lacks, at a reach l, makes the link sag by m g l / (I bandwidth^2)."""

from dynamics_node import Payload, Robot, Trajectory, rehearse
from dynamics_node.resources import config_directory

bare = Robot.from_urdf(config_directory() / "one_link.urdf")
loaded = bare.with_payload(Payload(mass=0.5))
hold_level = Trajectory(["shoulder"], [0, 2], positions=[[0], [0]])

for name, model in {
    "20 rad/s": bare.with_parameters({"bandwidth": 20}),
    "40 rad/s": bare.with_parameters({"bandwidth": 40}),
    "with an integral": bare.with_parameters({"integral": True}),
    "payload declared": loaded,
}.items():
    sag = rehearse(model, hold_level, plant=loaded, settle=2).final_error[0]
    print(f"{name}: sags {1e3 * abs(sag):.1f} mrad")
