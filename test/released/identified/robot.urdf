<?xml version="1.0"?>
<!-- Two uniform rods in a vertical plane: 3 kg by 0.5 m, and 1.5 kg by 0.4 m. Zero is horizontal. -->
<robot name="two_link">
  <link name="base"/>
  <joint name="shoulder" type="revolute">
    <parent link="base"/>
    <child link="upper_arm"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-3.1" upper="3.1" velocity="4" effort="60"/>
    <dynamics damping="0.29995" friction="0.402518"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.253149876 0 -0.000232514781"/>
      <mass value="3.26332826"/>
      <inertia ixx="0.00199982441" ixy="0" ixz="-2.39003811e-06" iyy="0.0624680097" iyz="0" izz="0.0624681853"/>
    </inertial>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.5 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2.8" upper="2.8" velocity="5" effort="20"/>
    <dynamics damping="0.118847" friction="0.483469"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.201001825 0 -9.61679614e-05"/>
      <mass value="1.64851846"/>
      <inertia ixx="0.00100030644" ixy="0" ixz="-1.58824011e-07" iyy="0.0200817328" iyz="0" izz="0.0200814263"/>
    </inertial>
  </link>
  <joint name="tool_joint" type="fixed">
    <parent link="forearm"/>
    <child link="tool"/>
    <origin xyz="0.4 0 0"/>
  </joint>
  <link name="tool"/>
</robot>
