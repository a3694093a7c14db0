/**:
  ros__parameters:
    urdf: one_link.urdf
    joints: [shoulder]
    tool_frame: tool
