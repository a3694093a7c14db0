# From `dynamics controllers --way relay --interface position --rate 500`.
/**/controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: "joint_state_broadcaster/JointStateBroadcaster"
    relay_controller:
      type: "joint_trajectory_controller/JointTrajectoryController"
/**/relay_controller:
  ros__parameters:
    type: "joint_trajectory_controller/JointTrajectoryController"
    joints: ["base_yaw", "shoulder", "elbow", "forearm_roll", "wrist_pitch", "wrist_roll"]
    command_interfaces: ["position"]
    state_interfaces: ["position", "velocity"]
    cmd_timeout: 0.0
    allow_trajectory_replacement: false
    set_last_command_interface_value_as_state_on_activation: false
