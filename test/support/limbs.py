"""A made-up robot of any size: a seven-joint arm, and six-joint limbs beside it."""

import numpy as np

_JOINT = """
  <joint name="joint_{index}" type="revolute">
    <parent link="{parent}"/><child link="link_{index}"/>
    <origin xyz="0 {side} 0.15"/><axis xyz="{axis}"/>
    <limit lower="-2.9" upper="2.9" velocity="3" effort="{effort}"/>
    <dynamics damping="0.5" friction="0.3"/>
  </joint>
  <link name="link_{index}"><inertial>
    <origin xyz="0 0.01 0.07"/><mass value="{mass}"/>
    <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.005"/>
  </inertial></link>"""


def limbs_urdf(count):
    """Return the URDF with ``count`` joints: 7, 13, 19 and so on."""
    parts = []
    for index in range(count):
        limb, place = (0, index) if index < 7 else divmod(index - 1, 6)
        parts.append(
            _JOINT.format(
                index=index,
                parent=f"link_{index - 1}" if place else "base",
                side=0 if place else 0.3 * limb,
                axis=("0 0 1", "0 1 0")[place % 2],
                effort=100 - 12 * place,
                mass=3 - 0.4 * place,
            )
        )
    return f'<robot name="limbs"><link name="base"/>{"".join(parts)}\n</robot>\n'


def swaying(count, duration, points):
    """Return times, positions, velocities and accelerations of a motion from zero and back."""
    times = np.linspace(0, duration, points)
    rate = 2 * np.pi * max(round(duration / 4), 1) / duration
    phase, amplitude = rate * times[:, None], np.linspace(0.2, 0.4, count)
    return (
        times,
        amplitude * (1 - np.cos(phase)),
        amplitude * rate * np.sin(phase),
        amplitude * rate**2 * np.cos(phase),
    )
