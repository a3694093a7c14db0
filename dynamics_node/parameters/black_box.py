"""The parameters of the black box."""

from dataclasses import dataclass

from dynamics_node.parameters.declaration import parameter


@dataclass(frozen=True)
class BlackBoxParameters:
    """What is saved after a fault, and on `~/snapshot`."""

    enabled: bool = parameter(True, "Keep the last seconds, and save them after each fault.")
    directory: str = parameter(
        "", "Where. Default: `dynamics_node/black_box` in `$ROS_HOME`, or in `~/.ros`.", path=True
    )
    duration: float = parameter(
        5.0, "How far back a snapshot goes.", "s", minimum=0.1, maximum=60.0
    )
    max_disk_use: float = parameter(
        1000.0, "Once the snapshots take this much, new ones wait in memory.", "MB", above=0
    )
