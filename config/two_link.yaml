/**:
  ros__parameters:
    urdf: two_link.urdf
    joints: [shoulder, elbow]
    tool_frame: tool
    actuators:
      shoulder: {rotor_inertia: 1.0e-4, gear_ratio: 30.0, continuous_effort: 25.0}
      elbow: {rotor_inertia: 4.0e-5, gear_ratio: 30.0, continuous_effort: 8.0}
