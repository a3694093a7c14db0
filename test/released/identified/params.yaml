/**:
  ros__parameters:
    joints: ["shoulder", "elbow"]
    tool_frame: "tool"
    actuators:
      shoulder:
        gear_ratio: 30.0
        continuous_effort: 25.0
        viscous_friction: 0.29995
        coulomb_friction: 0.402518
        friction_velocity: 0.01
        load_friction: 0.0
        effort_offset: -0.00389874
        rotor_inertia: 0.000103516
      elbow:
        gear_ratio: 30.0
        continuous_effort: 8.0
        viscous_friction: 0.118847
        coulomb_friction: 0.483469
        friction_velocity: 0.01
        load_friction: 0.0
        effort_offset: -0.00218818
        rotor_inertia: 4.22355e-05
    urdf: "robot.urdf"
    format_version: 1
