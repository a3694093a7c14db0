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
