<?xml version="1.0"?>
<!-- A made-up six-joint arm of the 5 kg class: 0.93 m of reach, 16 kg of moving mass, strain wave
     gears. Zero is straight up. demo_arm.yaml has its drive data. -->
<robot name="demo_arm">
  <link name="base"/>

  <joint name="base_yaw" type="revolute">
    <parent link="base"/>
    <child link="turret"/>
    <origin xyz="0 0 0.10"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.05" upper="3.05" velocity="3.0" effort="120"/>
    <dynamics damping="2.4" friction="3.0"/>
  </joint>
  <link name="turret">
    <inertial>
      <origin xyz="0 0.012 0.062"/>
      <mass value="4.2"/>
      <inertia ixx="0.0155" ixy="0" ixz="0" iyy="0.0138" iyz="-0.0009" izz="0.0112"/>
    </inertial>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.11"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" velocity="3.0" effort="120"/>
    <dynamics damping="2.4" friction="3.0"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0.055 0.19"/>
      <mass value="5.6"/>
      <inertia ixx="0.128" ixy="0" ixz="0" iyy="0.124" iyz="0.0062" izz="0.0148"/>
    </inertial>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 0 0.42"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" velocity="3.4" effort="60"/>
    <dynamics damping="1.3" friction="1.8"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0.018 0.07"/>
      <mass value="2.9"/>
      <inertia ixx="0.0162" ixy="0" ixz="0" iyy="0.0151" iyz="0.0015" izz="0.0052"/>
    </inertial>
  </link>

  <joint name="forearm_roll" type="revolute">
    <parent link="forearm"/>
    <child link="wrist_housing"/>
    <origin xyz="0 0 0.18"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.05" upper="3.05" velocity="4.0" effort="24"/>
    <dynamics damping="0.4" friction="0.7"/>
  </joint>
  <link name="wrist_housing">
    <inertial>
      <origin xyz="0 -0.008 0.125"/>
      <mass value="1.7"/>
      <inertia ixx="0.0104" ixy="0" ixz="0" iyy="0.0099" iyz="0.0005" izz="0.0019"/>
    </inertial>
  </link>

  <joint name="wrist_pitch" type="revolute">
    <parent link="wrist_housing"/>
    <child link="wrist"/>
    <origin xyz="0 0 0.21"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" velocity="4.0" effort="24"/>
    <dynamics damping="0.4" friction="0.7"/>
  </joint>
  <link name="wrist">
    <inertial>
      <origin xyz="0 0.006 0.035"/>
      <mass value="1.1"/>
      <inertia ixx="0.0019" ixy="0" ixz="0" iyy="0.0017" iyz="0.0001" izz="0.0011"/>
    </inertial>
  </link>

  <joint name="wrist_roll" type="revolute">
    <parent link="wrist"/>
    <child link="flange"/>
    <origin xyz="0 0 0.09"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.05" upper="3.05" velocity="5.0" effort="12"/>
    <dynamics damping="0.2" friction="0.35"/>
  </joint>
  <link name="flange">
    <inertial>
      <origin xyz="0.002 0 0.012"/>
      <mass value="0.45"/>
      <inertia ixx="0.00029" ixy="0" ixz="0" iyy="0.0003" iyz="0" izz="0.00042"/>
    </inertial>
  </link>

  <joint name="tool_joint" type="fixed">
    <parent link="flange"/>
    <child link="tool0"/>
    <origin xyz="0 0 0.03"/>
  </joint>
  <link name="tool0"/>
</robot>
