# The demo arm for docs/identify.md: what its data sheet says, and how the simulated one differs.
/**:
  ros__parameters:
    urdf: demo_arm.urdf
    tool_frame: tool0
    tool:  # a gripper
      mass: 0.9
      center_of_mass: [0.0, 0.0, 0.06]
      inertia: [0.0018, 0.0014, 0.0009]
    mode: feedforward_pd
    stiffness: [2000.0, 2000.0, 1000.0, 300.0, 300.0, 150.0]
    damping: [60.0, 100.0, 40.0, 8.0, 8.0, 4.0]
    actuators:
      all:
        max_acceleration: 12.0
        armature: 0.1  # a guess

# Only the simulator reads this. It stands for what nobody tells you about a real arm.
dynamics_simulator:
  ros__parameters:
    simulation:
      mass_scale: 1.08
      delay: 0.001
      position_resolution: 1.0e-05
      velocity_noise: 0.002
      effort_noise: [1.0, 1.0, 0.5, 0.2, 0.2, 0.1]
    actuators:
      base_yaw: {armature: 1.1, viscous_friction: 5.5, coulomb_friction: 6.0, effort_offset: 0.4}
      shoulder: {armature: 1.1, viscous_friction: 6.5, coulomb_friction: 5.0, load_friction: 0.05}
      elbow: {armature: 0.45, viscous_friction: 3.0, coulomb_friction: 3.2, load_friction: 0.04}
      forearm_roll: {armature: 0.12, viscous_friction: 0.9, coulomb_friction: 1.3}
      wrist_pitch: {armature: 0.12, viscous_friction: 1.0, coulomb_friction: 1.1}
      wrist_roll: {armature: 0.06, viscous_friction: 0.45, coulomb_friction: 0.7}
