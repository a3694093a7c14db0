# A direct-drive arm whose driver takes and reports motor current, in amperes, on its effort
# interfaces. UNTRIED ON HARDWARE: the links are those of two_link.urdf and the motors are made up.
#
#   ros2 launch dynamics_node guarded.launch.py params:=direct_drive.yaml simulate:=true
#
# Read your driver first: one that is given a torque constant converts by itself, and then takes N m.
/**:
  ros__parameters:
    urdf: ../two_link.urdf
    joints: [shoulder, elbow]
    tool_frame: tool
    command_type: current
    effort_source: current
    actuators:
      all:
        gear_ratio: 1.0
        supply_voltage: 48.0
        max_temperature: 100.0  # with no gear, holding still is what heats the windings
      shoulder:
        torque_constant: 1.6
        rotor_inertia: 0.012
        resistance: 0.5
        continuous_effort: 25.0
        thermal_resistance: 0.6
        thermal_time_constant: 500.0
      elbow:
        torque_constant: 0.8
        rotor_inertia: 0.003
        resistance: 0.7
        continuous_effort: 8.0
        thermal_resistance: 1.05
        thermal_time_constant: 300.0
