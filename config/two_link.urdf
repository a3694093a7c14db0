<?xml version="1.0"?>
<!-- Two uniform rods in a vertical plane: 3 kg by 0.5 m, and 1.5 kg by 0.4 m. Zero is horizontal. -->
<robot name="two_link">
  <link name="base"/>
  <joint name="shoulder" type="revolute">
    <parent link="base"/>
    <child link="upper_arm"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-3.1" upper="3.1" velocity="4" effort="60"/>
    <dynamics damping="0.2" friction="0.3"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.25 0 0"/>
      <mass value="3"/>
      <inertia ixx="0.002" ixy="0" ixz="0" iyy="0.0625" iyz="0" izz="0.0625"/>
    </inertial>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.5 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2.8" upper="2.8" velocity="5" effort="20"/>
    <dynamics damping="0.1" friction="0.15"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.2 0 0"/>
      <mass value="1.5"/>
      <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.02" iyz="0" izz="0.02"/>
    </inertial>
  </link>
  <joint name="tool_joint" type="fixed">
    <parent link="forearm"/>
    <child link="tool"/>
    <origin xyz="0.4 0 0"/>
  </joint>
  <link name="tool"/>
</robot>
