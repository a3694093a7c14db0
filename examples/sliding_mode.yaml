# The demo arm under the law in sliding_mode.py. Paths count from this file.
/**:
  ros__parameters:
    urdf: ../config/demo_arm.urdf
    actuators: {all: {armature: 0.2}}
    laws: ["sliding_mode=sliding_mode.py:SlidingMode"]
    mode: sliding_mode
    law:
      slope: 20.0  # [1/s]
      push: 30.0   # [rad/s²]
      layer: 0.5   # [rad/s]
