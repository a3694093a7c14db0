# The drives of the demo arm. Every entry under `actuators` is optional.
/**:
  ros__parameters:
    urdf: demo_arm.urdf
    joints: [base_yaw, shoulder, elbow, forearm_roll, wrist_pitch, wrist_roll]
    tool_frame: tool0
    tool:  # a gripper
      mass: 0.9
      center_of_mass: [0.0, 0.0, 0.06]
      inertia: [0.0018, 0.0014, 0.0009]
    actuators:
      all:
        gear_ratio: 100.0
        supply_voltage: 48.0
        max_temperature: 110.0
        max_acceleration: 25.0
      base_yaw:
        rotor_inertia: 1.1e-04
        continuous_effort: 65.0
        max_effort_rate: 3000.0
        torque_constant: 0.115
        resistance: 0.42
        thermal_resistance: 4.2
        thermal_time_constant: 600.0
        brake_torque: 110.0
      shoulder:
        rotor_inertia: 1.1e-04
        continuous_effort: 65.0
        max_effort_rate: 3000.0
        torque_constant: 0.115
        resistance: 0.42
        thermal_resistance: 4.2
        thermal_time_constant: 600.0
        brake_torque: 110.0
      elbow:
        rotor_inertia: 4.5e-05
        continuous_effort: 32.0
        max_effort_rate: 1500.0
        torque_constant: 0.1
        resistance: 0.95
        thermal_resistance: 5.6
        thermal_time_constant: 450.0
        brake_torque: 55.0
      forearm_roll:
        rotor_inertia: 1.2e-05
        continuous_effort: 11.0
        max_effort_rate: 600.0
        torque_constant: 0.075
        resistance: 2.6
        thermal_resistance: 9.5
        thermal_time_constant: 300.0
        brake_torque: 20.0
      wrist_pitch:
        rotor_inertia: 1.2e-05
        continuous_effort: 11.0
        max_effort_rate: 600.0
        torque_constant: 0.075
        resistance: 2.6
        thermal_resistance: 9.5
        thermal_time_constant: 300.0
        brake_torque: 20.0
      wrist_roll:
        rotor_inertia: 6.0e-06
        continuous_effort: 6.0
        max_effort_rate: 300.0
        torque_constant: 0.055
        resistance: 3.4
        thermal_resistance: 12.0
        thermal_time_constant: 240.0
        brake_torque: 10.0
