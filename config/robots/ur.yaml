# Universal Robots e-Series or UR Series under ur_robot_driver. UNTRIED ON HARDWARE: checked against
# the source of ur_robot_driver 3.8.0 and 7.0.0, and of its client library, only.
#
#   ros2 launch dynamics_node guarded.launch.py params:=ur.yaml urdf:=YOUR_UR.urdf rate:=500
#
# Or keep the driver's own position controller, on any UR:
#
#   ros2 launch dynamics_node relay.launch.py params:=ur.yaml controller:=scaled_joint_trajectory_controller
#
# The driver takes efforts from PolyScope 5.23 or 10.10 on; its manual asks for 5.25.1 or 10.12.1.
#
# Where the manager enforces command limits, as it does by default from Kilted on, start the driver
# with safety_limits:=false. The <safety_controller> tags have a k_velocity of zero, with which the
# manager cuts every effort to zero.
/**:
  ros__parameters:
    joints:
      [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    tool_frame: tool0
    # The robot adds gravity to every torque command, and by default most of its friction. Give the
    # payload that is set on the robot as `tool` here: the robot carries that too.
    hardware_compensation:
      gravity: true
      friction: true
      payload: false  # true only if you also tell the robot each payload, by its set_payload service
    safety:
      # joint_states has motor currents, in amperes. With each joint's torque_constant and
      # `effort_source: current`, the comparison can be turned on, and the relay sees collisions
      # and payloads. The first torque is still checked.
      check_holding_effort: false
    # To hand over on a fault, name the driver's own position controller:
    # downstream: {fallback_controller: joint_trajectory_controller}
