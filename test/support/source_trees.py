"""ROS packages as they are checked out, before any build."""

from support.robots import CONFIG

ARM = "package://arms/arm.xacro"


def package(folder, name):
    folder.mkdir(parents=True)
    (folder / "package.xml").write_text(f'<package format="3"><name> {name} </name></package>')
    return folder


def arm_workspace(root):
    """Write the one link, of 4 kg times the argument ``scale``; return its package's folder."""
    home = package(root / "src/vendor/checkout", "arms")
    start = '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    body = (CONFIG / "one_link.urdf").read_text().replace('<robot name="one_link">', start)
    (home / "body.xacro").write_text(body.replace('mass value="2"', 'mass value="${mass}"'))
    (home / "mass.yaml").write_text("mass: 4")
    (home / "arm.xacro").write_text(
        f"""{start}
        <xacro:arg name="scale" default="1"/>
        <xacro:property name="home" value="$(find arms)"/>
        <xacro:property name="data" value="${{xacro.load_yaml(home + '/mass.yaml')}}"/>
        <xacro:property name="mass" value="${{data['mass'] * $(arg scale)}}"/>
        <xacro:include filename="$(find arms)/body.xacro"/>
        </robot>"""
    )
    limits = "joint_limits: {shoulder: {has_velocity_limits: true, max_velocity: 0.5}}"
    (home / "joint_limits.yaml").write_text(limits)
    return home
