"""Small descriptions to vary."""


def link_urdf(*, version="1.0", kind="revolute", limit="", joint="", robot=""):
    """Return one joint about -y with 2 kg at 0.3 m; the texts go into the element of that name."""
    return f"""<robot name="link" version="{version}"><link name="base"/>
      <link name="arm"><inertial><origin xyz="0.3 0 0"/><mass value="2"/>
        <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.06" iyz="0" izz="0.06"/></inertial></link>
      <joint name="j" type="{kind}"><parent link="base"/><child link="arm"/><axis xyz="0 -1 0"/>
        <limit lower="-3" upper="3" velocity="50" effort="50" {limit}/>{joint}</joint>
      {robot}</robot>"""
