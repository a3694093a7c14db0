# From `dynamics controllers --way direct --rate 500`.
/**/controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: "joint_state_broadcaster/JointStateBroadcaster"
    direct_controller:
      type: "forward_command_controller/ForwardCommandController"
/**/direct_controller:
  ros__parameters:
    type: "forward_command_controller/ForwardCommandController"
    joints: ["base_yaw", "shoulder", "elbow", "forearm_roll", "wrist_pitch", "wrist_roll"]
    interface_name: "effort"
