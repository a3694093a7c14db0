# KUKA LBR iiwa or Med under lbr_fri_ros2_stack. UNTRIED ON HARDWARE: checked against the source of
# lbr_fri_ros2_stack 2.1.2 only.
#
#   ros2 launch dynamics_node guarded.launch.py params:=iiwa.yaml urdf:=YOUR_LBR.urdf namespace:=lbr
#
# Run the robot in joint impedance control, with the client command mode TORQUE. This driver drops
# an effort that comes without a position, so the direct way cannot work. The driver filters that
# position, which makes the robot's spring lag: prefer a low stiffness.
#
# kuka_drivers 2.0.0 differs: it takes efforts alone, and reports no velocity, which
# joint_trajectory_controller needs for them. There, drop drive_stiffness and use the direct way.
/**:
  ros__parameters:
    joints: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
    hardware_compensation:
      gravity: true  # for the tool that is configured on the robot, which must match `tool` here
    effort_source: joint_sensor
    downstream:
      # As in the robot's application. This spring is all that holds the arm if our process dies.
      drive_stiffness: [200.0]
