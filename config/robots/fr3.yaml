# Franka Research 3 under franka_ros2. UNTRIED ON HARDWARE: checked against the source of
# franka_ros2 2.5.0 and the headers of libfranka only.
#
#   ros2 launch dynamics_node guarded.launch.py params:=fr3.yaml urdf:=YOUR_FR3.urdf \
#       rate:=1000 joint_states:=franka/joint_states
#
# In franka_bringup, joint_states is a merged copy at 30 Hz. The full rate is on franka/joint_states.
/**:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    # The robot adds gravity and friction to every torque command. Its end effector, as configured
    # on the robot, must match the URDF's.
    hardware_compensation:
      gravity: true
      friction: true
      payload: false  # true only if you also tell the robot each payload, by its set_load service
    effort_source: joint_sensor  # tau_J, measured on the link side; it includes gravity
    actuators:
      all:
        max_effort_rate: 1000.0  # the driver cuts torque commands to this rate
      # The robot faults if a joint nears an end too fast, in torque control too. These figures are from
      # libfranka's rate_limiting.h, for system images before 5.9. If your URDF has
      # <position_based_velocity_limits>, delete them. That header's limits on acceleration and jerk
      # hold only for Franka's motion generators.
      fr3_joint1:
        approach_deceleration: 6.0
        approach_velocity_offset: 0.3
        approach_lower: -2.7501
        approach_upper: 2.7501
      fr3_joint2:
        approach_deceleration: 2.585
        approach_velocity_offset: 0.2
        approach_lower: -1.7918
        approach_upper: 1.7918
      fr3_joint3:
        approach_deceleration: 3.5
        approach_velocity_offset: 0.2
        approach_lower: -2.9065
        approach_upper: 2.9065
      fr3_joint4:
        approach_deceleration: 4.0
        approach_velocity_offset: 0.3
        approach_lower: -3.0481
        approach_upper: -0.1458
      fr3_joint5:
        approach_deceleration: 17.0
        approach_velocity_offset: 0.35
        approach_lower: -2.8101
        approach_upper: 2.8101
      fr3_joint6:
        approach_deceleration: 5.5
        approach_velocity_offset: 0.35
        approach_lower: 0.54092
        approach_upper: 4.5205
      fr3_joint7:
        approach_deceleration: 17.0
        approach_velocity_offset: 0.35
        approach_lower: -3.0196
        approach_upper: 3.0196
