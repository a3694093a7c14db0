/**:
  ros__parameters:
    format_version: 1
    urdf: ""
    robot_description: ""
    joints: ["base_yaw", "shoulder", "elbow", "forearm_roll", "wrist_pitch", "wrist_roll"]
    joint_limits_file: ""
    gravity: [0.0, 0.0, -9.81]
    tool_frame: "tool0"
    tool:
      mass: 0.9
      center_of_mass: [0.0, 0.0, 0.06]
      inertia: [0.0018, 0.0014, 0.0009]
      frame: ""
    payload:
      mass: 0.0
      center_of_mass: [0.0, 0.0, 0.0]
      inertia: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
      frame: ""
    hardware_compensation:
      gravity: false
      friction: false
      payload: false
    effort_source: "motor_torque"
    ambient_temperature: 25.0
    actuators:
      all:
        gear_ratio: 100.0
        max_acceleration: 25.0
        supply_voltage: 48.0
        max_temperature: 110.0
      base_yaw:
        rotor_inertia: 0.00011
        continuous_effort: 65.0
        max_effort_rate: 3000.0
        torque_constant: 0.115
        resistance: 0.42
        thermal_resistance: 4.2
        thermal_time_constant: 600.0
        brake_torque: 110.0
      shoulder:
        rotor_inertia: 0.00011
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
    mode: "computed_torque"
    bandwidth: 20.0
    minimum_stiffness: [30.0]
    integral: false
    command_delay: 0.002
    transition_time: 0.25
    command_type: "effort"
    start_enabled: false
    state_timeout: 0.1
    state_publish_rate: 50.0
    controller_node: ""
    safety:
      check_trajectories: true
      check_holding_effort: true
      start_tolerance: 0.05
      max_tracking_error: [0.3]
      overspeed_factor: 1.2
      position_margin: 0.02
      saturation_time: 0.5
    goal:
      position_tolerance: [0.02]
      velocity_tolerance: [0.05]
      time_tolerance: 1.0
    downstream:
      controller: ""
      guarded: false
      horizon: 0.05
      controller_manager: "controller_manager"
      fallback_controller: ""
    realtime:
      fast_path: true
    task:
      max_linear_speed: 0.25
      max_angular_speed: 1.0
      ramp_time: 0.25
      limit_margin: 0.1
      stiffness: [500.0, 500.0, 500.0, 30.0, 30.0, 30.0]
      stiffness_in: "root"
      damping_ratio: 1.0
      max_force: 100.0
      max_torque: 20.0
    assist:
      gravity: 1.0
      friction: 0.5
      gain: 0.0
    observer:
      enabled: false
      bandwidth: 100.0
      effort: "commanded"
      collision_reaction: "none"
      collision_force: 10.0
      cancel_disturbances: false
      cancel_bandwidth: 10.0
    force_sensor:
      topic: ""
      subtract_weight: false
      timeout: 0.1
    check:
      pause: 0.0
      pause_on_brakes: false
      step_window: 0.01
      feedforward_tolerance: 0.005
    payload_estimation:
      duration: 5.0
      mass_tolerance: 0.05
      center_tolerance: 0.02
    simulation:
      rate: 1000.0
      lockstep: false
      publish_clock: false
      mass_scale: 1.0
      delay: 0.0
      saturation: true
      backlash: [0.0]
      joint_stiffness: [0.0]
      joint_damping_ratio: [0.1]
      position_noise: [0.0]
      velocity_noise: [0.0]
      effort_noise: [0.0]
      position_resolution: [0.0]
      velocity_resolution: [0.0]
      effort_resolution: [0.0]
      seed: 0
      push:
        force: [0.0, 0.0, 0.0]
        torque: [0.0, 0.0, 0.0]
        frame: ""
        start: 0.0
      contact:
        normal: [0.0, 0.0, 1.0]
        stiffness: 10000.0
        damping: 50.0
        frame: ""
