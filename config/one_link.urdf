<?xml version="1.0"?>
<!-- The worked example of docs/exercises.md: 2 kg at 0.30 m, 0.24 kg m^2 about a horizontal axis.
     Zero is horizontal, and a positive angle lifts the link. -->
<robot name="one_link">
  <link name="base"/>
  <joint name="shoulder" type="revolute">
    <parent link="base"/>
    <child link="arm"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-3.1" upper="3.1" velocity="6" effort="20"/>
    <dynamics damping="0.08"/>
  </joint>
  <link name="arm">
    <inertial>
      <origin xyz="0.3 0 0"/>
      <mass value="2"/>
      <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.06" iyz="0" izz="0.06"/>
    </inertial>
  </link>
  <joint name="tool_joint" type="fixed">
    <parent link="arm"/>
    <child link="tool"/>
    <origin xyz="0.6 0 0"/>
  </joint>
  <link name="tool"/>
</robot>
