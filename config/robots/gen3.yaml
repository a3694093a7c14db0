# Kinova Gen3 with seven joints. UNTRIED ON HARDWARE: checked against the source of ros2_kortex
# 0.2.5 and Kinova's torque control example only.
#
# The stock driver takes no effort commands, so only the relay runs on it, without efforts:
#
#   ros2 launch dynamics_node relay.launch.py params:=gen3.yaml controller:=joint_trajectory_controller
#
# Torque control needs a driver that puts the actuators in torque mode. In that mode the arm
# adds no gravity: zero torque lets it fall.
/**:
  ros__parameters:
    joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, joint_7]
    tool_frame: end_effector_link
    effort_source: joint_sensor
    actuators:
      all:
        # The sensors count against the direction of motion, and the stock driver passes that on.
        # Commands do not.
        measurement_sign: -1.0
