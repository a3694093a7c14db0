"""Small descriptions to vary."""


def link_urdf(*, version="1.0", kind="revolute", limit="", joint="", robot=""):
    """Return one joint about -y with 2 kg at 0.3 m; the texts go into the element of that name."""
    return f"""<robot name="link" version="{version}"><link name="base"/>
      <link name="arm"><inertial><origin xyz="0.3 0 0"/><mass value="2"/>
        <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.06" iyz="0" izz="0.06"/></inertial></link>
      <joint name="j" type="{kind}"><parent link="base"/><child link="arm"/><axis xyz="0 -1 0"/>
        <limit lower="-3" upper="3" velocity="50" effort="50" {limit}/>{joint}</joint>
      {robot}</robot>"""


# Classes, degrees, every way to give an orientation, inertia from geoms, ref, three joints in one
# body, joints away from the origin, a frame, a follower, gears and force ranges.
ARM_MJCF = """<mujoco model="arm">
  <compiler eulerseq="zyx"/>
  <option gravity="1 0 -9"/>
  <default>
    <joint damping="0.3" armature="0.02"/>
    <geom density="700"/>
    <default class="stiff"><joint frictionloss="0.4" range="-120 90"/></default>
  </default>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body name="base" pos="0.1 0 0.2" euler="20 10 -30">
      <geom type="box" size="0.1 0.1 0.05"/>
      <body name="shoulder" pos="0 0 0.1" axisangle="1 1 0 40" childclass="stiff">
        <joint name="pan" axis="0 0 1" ref="30" pos="0.02 0.03 0"/>
        <joint name="lift" axis="0 1 0" pos="0 0 0.05" actuatorfrcrange="-25 30"/>
        <joint name="reach" type="slide" axis="1 0 0" ref="0.1" range="-0.2 0.4"/>
        <geom type="capsule" fromto="0 0 0 0.3 0 0.05" size="0.04" rgba="1 0 0 1"/>
        <frame pos="0.3 0 0.05" zaxis="1 0 1">
          <body name="elbow" xyaxes="0 1 0 -1 0 0.3">
            <joint name="elbow" axis="1 0.2 0" class="main"/>
            <inertial pos="0.1 0 0.02" mass="1.2" fullinertia="0.02 0.03 0.025 0.001 -0.002 0.003"/>
            <body pos="0.2 0 0" quat="1 0.2 0.3 -0.1">
              <joint name="finger" axis="0 1 0" ref="-10"/>
              <geom type="ellipsoid" size="0.02 0.03 0.05" pos="0 0 0.05"/>
              <site name="attachment_site" pos="0 0 0.1" euler="90 0 0"/>
            </body>
          </body>
        </frame>
      </body>
    </body>
    <body name="cube" pos="1 0 0.1"><freejoint/><geom type="box" size="0.02 0.02 0.02"/></body>
  </worldbody>
  <equality><joint joint1="elbow" joint2="finger" polycoef="0.1 -2 0 0 0"/></equality>
  <actuator>
    <motor joint="pan" gear="-20" ctrlrange="-2 2"/>
    <position joint="lift" kp="50" ctrlrange="-1 1" forcerange="-80 80"/>
    <general joint="reach" gainprm="30" ctrlrange="-5 5"/>
    <motor joint="elbow" gear="2" forcerange="-4 4"/>
    <motor joint="elbow" ctrlrange="-1 1"/>
  </actuator>
</mujoco>"""

WRIST_MJCF = """<mujoco>
  <worldbody><body name="yoke"><joint name="pitch" axis="0 1 0" damping="0.2" armature="0.01"/>
    <geom size="0.05" pos="0.1 0 0"/>
    <body name="hand" pos="0.2 0 0"><joint name="roll" axis="1 0 0" frictionloss="0.05"/>
      <geom type="box" size="0.05 0.03 0.02" pos="0.05 0.04 0"/></body></body></worldbody>
  <tendon>
    <fixed name="left" armature="0.03" damping="0.5" frictionloss="0.2">
      <joint joint="pitch" coef="1"/><joint joint="roll" coef="0.5"/></fixed>
    <fixed name="right" armature="0.05">
      <joint joint="pitch" coef="1"/><joint joint="roll" coef="-1"/></fixed>
  </tendon>
  <actuator><motor tendon="left" gear="10" ctrlrange="-1 1"/>
    <motor tendon="right" ctrlrange="-6 6"/></actuator>
</mujoco>"""

TETRAHEDRON = (
    "v 0 0 0\nv 0.2 0 0\nv 0 0.1 0\nv 0 0 0.3\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"  # OBJ
)
