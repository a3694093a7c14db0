# From `dynamics controllers --way guarded --rate 500`.
/**/controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: "joint_state_broadcaster/JointStateBroadcaster"
    guarded_controller:
      type: "joint_trajectory_controller/JointTrajectoryController"
/**/guarded_controller:
  ros__parameters:
    type: "joint_trajectory_controller/JointTrajectoryController"
    joints: ["base_yaw", "shoulder", "elbow", "forearm_roll", "wrist_pitch", "wrist_roll"]
    command_interfaces: ["effort"]
    state_interfaces: ["position", "velocity"]
    cmd_timeout: 0.0
    allow_trajectory_replacement: false
    gains:
      base_yaw:
        p: 1075.0
        d: 107.5
      shoulder:
        p: 1386.0
        d: 138.6
      elbow:
        p: 460.1
        d: 46.01
      forearm_roll:
        p: 58.27
        d: 5.827
      wrist_pitch:
        p: 63.51
        d: 6.351
      wrist_roll:
        p: 30.0
        d: 2.713
