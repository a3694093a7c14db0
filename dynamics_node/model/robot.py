"""The robot's model, with checked arguments."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array, Indices, Mask, checked, wrapped
from dynamics_node.errors import InputError, ModelError, ParameterError, suggestion
from dynamics_node.model.actuators import Limits, resolve_actuators
from dynamics_node.model.doubts import doubts
from dynamics_node.model.drives import Drives
from dynamics_node.model.loads import Payload, Wrench
from dynamics_node.model.rigid_body import RigidBody
from dynamics_node.model.selection import commanded_joints, default_tool_frame
from dynamics_node.model.sources import read_urdf
from dynamics_node.model.urdf import Description, parse_urdf
from dynamics_node.parameters import Parameters, load_parameters
from dynamics_node.parameters.model import BodyParameters
from dynamics_node.text import PathLike

ParameterSource = PathLike | Parameters | Mapping[str, Any] | None

_BLOCK = 2048  # samples at a time, so that a batch's temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Terms:
    """The parts of an effort [N m or N], each of shape (n,) or (samples, n)."""

    inertial: Array  # M a, with rotor inertia
    coriolis: Array  # C v
    gravity: Array  # g
    friction: Array  # all drive losses
    external: Array  # -J^T wrench

    @property
    def total(self) -> Array:
        """The effort that the drives must give."""
        return self.inertial + self.coriolis + self.gravity + self.friction + self.external


class Robot:
    """A fixed-base robot: ``tau = M(q) a + C(q, v) v + g(q) + losses(v, load) - J(q)^T wrench``.

    Tool, payload and rotor inertia are inside M, C and g. Arrays have one entry for each of
    ``joints``, in SI units; positions are as ``joint_states`` reports them. Arguments are never
    kept or changed, and results are new arrays. Use one Robot per thread.

    Attributes:
        description: What the URDF says.
        parameters: The parameters in force, with the present payload.
        joints: The commanded joints, in array order.
        continuous: Shape (n,): which of them turn without end.
        limits: Their limits.
        drives: Their drives.
        tool_frame: The link that loads and task space refer to by default.
        payload: What the robot carries.
        measured_positions: Where the joints stand that are measured but not commanded.
        body: The rigid-body part alone, unchecked, for inner loops.
    """

    def __init__(self, description: Description, parameters: Parameters) -> None:
        self.description = description
        self.parameters = parameters
        self.joints = commanded_joints(description, parameters)
        kinds = [description.joints[name].kind for name in self.joints]
        actuators = resolve_actuators(description, self.joints, parameters)
        self.limits = Limits.of(actuators)
        unbounded = np.isinf(self.limits.lower) & np.isinf(self.limits.upper)
        self.continuous: Mask = np.equal(kinds, "continuous") & unbounded
        self.drives = Drives(actuators, parameters.ambient_temperature)
        self.tool_frame = parameters.tool_frame or default_tool_frame(description, self.joints)
        bare = RigidBody(
            description, self.joints, parameters, self.drives.armature, self.drives.encoder_offset
        )
        with _blaming("tool_frame"):
            bare.frame_id(self.tool_frame)
        with _blaming("tool"):
            self._unloaded = bare.carrying([self._placed(Payload(**asdict(parameters.tool)))])
        with _blaming("payload"):
            self.set_payload(Payload(**asdict(parameters.payload)))
        standing = parameters.locked_positions
        self.set_measured_positions(
            [standing.get(name, 0.0) for name in parameters.measured_joints]
        )

    @classmethod
    def from_urdf(cls, urdf: PathLike, params: ParameterSource = None, node: str = "") -> "Robot":
        """Load a URDF or xacro file (a path or ``package://`` address), or URDF text.

        Args:
            urdf: The robot description.
            params: A parameter file, checked parameters, or a mapping of values.
            node: The node whose section of a parameter file counts, if the sections differ.
        """
        if isinstance(params, Mapping | None):
            params = Parameters.from_values(params or {})
        elif not isinstance(params, Parameters):
            params = load_parameters(params, node)
        if isinstance(urdf, str) and urdf.lstrip("\ufeff \t\r\n").startswith("<"):
            return cls(parse_urdf(urdf), params)
        return cls(parse_urdf(read_urdf(urdf, params.xacro_arguments), str(urdf)), params)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.description, self.parameters)

    @property
    def warnings(self) -> list[str]:
        """All that is suspect about this model, a sentence each."""
        return doubts(self.description, self.parameters, self.joints, self.limits, self.body)

    def with_parameters(self, changes: Mapping[str, Any]) -> "Robot":
        """Return the same robot under other parameters, given nested or by dotted name."""
        return Robot(self.description, self.parameters.updated(changes))

    def retune(self, parameters: Parameters) -> None:
        """Take parameters that differ only in ``live`` values, none of which shape the model."""
        self.parameters = replace(parameters, payload=self.parameters.payload)

    def set_payload(self, payload: Payload) -> None:
        """Replace the payload; ``Payload()`` is none."""
        self.body = self._unloaded.carrying([self._placed(payload)])
        self.payload = payload
        self.parameters = replace(self.parameters, payload=BodyParameters(**asdict(payload)))

    def with_payload(self, payload: Payload) -> "Robot":
        """Return a copy that carries ``payload`` instead."""
        other = copy.copy(self)
        other._unloaded = self._unloaded.carrying([])
        other.set_payload(payload)
        return other

    def set_measured_positions(self, positions: ArrayLike) -> None:
        """Place the ``measured_joints``, in that order. They count as standing still there."""
        values = checked("positions", positions, len(self.parameters.measured_joints))
        self.measured_positions = values.copy()
        self.body.set_measured(values)
        self._unloaded.set_measured(values)

    def indices(self, names: Sequence[str], *, complete: bool = True) -> Indices:
        """Return the array index of each name. With ``complete``, every joint must be named."""
        if tuple(names) == self.joints:
            return np.arange(len(names))
        order = {name: index for index, name in enumerate(self.joints)}
        seen = set()
        for name in names:
            if name not in order:
                raise InputError(f"'{name}' is no commanded joint. {suggestion(name, order)}")
            if name in seen:
                raise InputError(f"Joint '{name}' is named twice. Name it once.")
            seen.add(name)
        if complete and (missing := [name for name in order if name not in seen]):
            raise InputError(
                f"No values are given for {', '.join(missing)}. Give every commanded joint, or "
                "choose fewer with the 'joints' parameter."
            )
        return np.array([order[name] for name in names], dtype=np.intp)

    def position_error(self, desired: Array, measured: Array) -> Array:
        """Return desired minus measured, the short way round on continuous joints."""
        error = np.subtract(desired, measured)
        return np.where(self.continuous, wrapped(error), error)

    def inverse_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, wrenches: Sequence[Wrench] = ()
    ) -> Array:
        """Return the efforts that give the accelerations ``a``; shape (n,) or (samples, n).

        This is the total at the drives, whatever part of it the hardware adds by itself.
        """
        q, v, a = self._checked(q=q, v=v, a=a)
        if q.ndim == 1:
            return self.effort(q, v, a, wrenches)
        effort = np.empty(q.shape)
        for start in range(0, len(q), _BLOCK):
            rows = slice(start, start + _BLOCK)
            effort[rows] = self.effort(q[rows], v[rows], a[rows], wrenches)
        return effort

    def effort(self, q: Array, v: Array, a: Array, wrenches: Sequence[Wrench] = ()) -> Array:
        """Return :meth:`inverse_dynamics` for arrays of one shape, unchecked, for inner loops."""
        effort = self.body.effort(q, v, a)
        if wrenches:
            effort += self._external(q, wrenches)
        return self.drives.effort(effort, v, a)

    def terms(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, wrenches: Sequence[Wrench] = ()
    ) -> Terms:
        """Return the inverse dynamics with each term apart."""
        q, v, a = self._checked(q=q, v=v, a=a)
        gravity = self.body.gravity(q)
        bias = self.body.effort(q, v, np.zeros_like(q))
        rigid = self.body.effort(q, v, a)
        external = self._external(q, wrenches)
        friction = self.drives.losses(v, self.drives.load(rigid + external, a))
        return Terms(rigid - bias, bias - gravity, gravity, friction, external)

    def forward_dynamics(
        self, q: ArrayLike, v: ArrayLike, tau: ArrayLike, wrenches: Sequence[Wrench] = ()
    ) -> Array:
        """Return the accelerations that the total efforts ``tau`` give; (n,) or (samples, n).

        Raises:
            ModelError: If a joint moves no mass.
        """
        q, v, tau = self._checked(q=q, v=v, tau=tau)
        if q.ndim == 1:
            return self._acceleration(q, v, tau, wrenches)
        rows = [self._acceleration(*row, wrenches) for row in zip(q, v, tau, strict=True)]
        return np.array(rows).reshape(q.shape)

    def gravity_effort(self, q: ArrayLike) -> Array:
        """Return g(q), which holds the robot still; shape (n,) or (samples, n)."""
        return self.body.gravity(*self._checked(q=q))

    def mass_matrix(self, q: ArrayLike) -> Array:
        """Return M(q), shape (n, n), with rotor inertia."""
        return self.body.mass_matrix(self._single("q", q))

    def coriolis_matrix(self, q: ArrayLike, v: ArrayLike) -> Array:
        """Return the C(q, v) for which dM/dt - 2 C is skew-symmetric, shape (n, n)."""
        return self.body.coriolis_matrix(self._single("q", q), self._single("v", v))

    def frame_pose(self, q: ArrayLike, frame: str = "") -> Array:
        """Return the (4, 4) transform from a link (default: the tool frame) to the root link."""
        return self.body.frame_pose(self._single("q", q), frame or self.tool_frame)

    def frame_jacobian(self, q: ArrayLike, frame: str = "") -> Array:
        """Return J, shape (6, n): velocity of the link's origin, then angular, in root axes."""
        return self.body.frame_jacobian(self._single("q", q), frame or self.tool_frame)

    def frame_bias_acceleration(self, q: ArrayLike, v: ArrayLike, frame: str = "") -> Array:
        """Return (dJ/dt) v, shape (6,): the link's acceleration at zero joint acceleration."""
        q, v = self._single("q", q), self._single("v", v)
        return self.body.frame_bias_acceleration(q, v, frame or self.tool_frame)

    def compensated_effort(self, q: Array, v: Array) -> Array:
        """Return what the robot's own controller adds, by ``hardware_compensation``; unchecked."""
        adds = self.parameters.hardware_compensation
        effort = self.drives.losses(v) if adds.friction else np.zeros(q.shape)
        if adds.payload:
            effort += self.body.gravity(q)
        if adds.gravity != adds.payload:
            unloaded = self._unloaded.gravity(q)
            effort += unloaded if adds.gravity else -unloaded
        return effort

    def effort_from_measurement(self, measured: Array) -> Array:
        """Return joint efforts for measured ``effort``, by its sign and ``effort_source``.

        Raises:
            ParameterError: If they hold current and a torque constant is missing.
        """
        if self.parameters.effort_source != "current":
            return measured * self.drives.measurement_sign
        per_ampere = self._effort_per_ampere("effort_source: current")
        return measured * self.drives.measurement_sign * per_ampere

    def effort_per_command(self) -> Array:
        """Return the joint effort that a command of 1 gives, by ``sign`` and ``command_type``."""
        if self.parameters.command_type != "current":
            return self.drives.sign
        return self.drives.sign * self._effort_per_ampere("command_type: current")

    def _effort_per_ampere(self, purpose: str) -> Array:
        """Return joint effort per motor current [N m/A], or say what ``purpose`` lacks."""
        unknown = np.flatnonzero(np.isnan(self.drives.effort_per_ampere))
        if unknown.size:
            name = self.joints[unknown[0]]
            raise ParameterError(
                f"'{purpose}' needs actuators.{name}.torque_constant, and gear_ratio if geared."
            )
        return self.drives.effort_per_ampere

    def measurable_effort(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Array:
        """Return what :meth:`effort_from_measurement` should give for this motion.

        A joint sensor sits after the gearbox, so it sees neither drive losses nor rotor inertia.
        """
        if self.parameters.effort_source != "joint_sensor":
            return self.inverse_dynamics(q, v, a)
        q, v, a = self._checked(q=q, v=v, a=a)
        return self.drives.load(self.body.effort(q, v, a), a)

    def require_inertia(self, mass_matrix: Array) -> None:
        """Raise :class:`ModelError` naming the joint if ``mass_matrix`` is singular."""
        self._solve(mass_matrix, np.zeros(len(mass_matrix)))

    def _solve(self, mass_matrix: Array, effort: Array) -> Array:
        """Solve by Cholesky; NumPy's two calls for that take four times as long."""
        from scipy.linalg.lapack import dposv  # slow to import, and inverse dynamics needs none

        acceleration: Array
        factor, acceleration, failed = dposv(mass_matrix, effort)
        pivots = factor.diagonal().tolist()
        if not failed and min(pivots) > 1e-7 * max(pivots):
            return acceleration
        name = self.joints[int(np.abs(np.linalg.eigh(mass_matrix)[1][:, 0]).argmax())]
        raise ModelError(
            f"Joint '{name}' moves no inertia, so its acceleration is undefined. Add an <inertial> "
            f"to link '{self.description.joints[name].child}', set actuators.{name}.armature, or "
            "leave it out of 'joints'."
        )

    def _acceleration(self, q: Array, v: Array, tau: Array, wrenches: Sequence[Wrench]) -> Array:
        bias = self.body.effort(q, v, np.zeros_like(q))
        if wrenches:
            bias += self._external(q, wrenches)
        return self.solve_acceleration(self.body.mass_matrix(q), bias, v, tau)

    def solve_acceleration(self, mass: Array, bias: Array, v: Array, tau: Array) -> Array:
        """Solve ``mass a + bias + losses(v, load) = tau`` for ``a``; unchecked."""
        net = tau - bias - self.drives.losses(v)
        a = self._solve(mass, net)
        if not self.drives.depends_on_load:
            return a
        # Load-dependent losses are linear once each load's sign is known. Changing one wrong sign
        # at a time, lowest index first, cannot cycle as changing all at once can.
        links = mass - np.diag(self.drives.armature)
        ratio = self.drives.load_loss_ratio(v, links @ a + bias)
        for _ in range(10 * len(v)):
            a[:] = np.linalg.solve(mass + ratio[:, None] * links, net - ratio * bias)
            load = links @ a + bias
            found = self.drives.load_loss_ratio(v, load)
            wrong = np.flatnonzero(np.abs((found - ratio) * load) > 1e-11)
            if not wrong.size:
                return a
            ratio[wrong[0]] = found[wrong[0]]
        raise ModelError(
            "The gears wedge in this state, so no acceleration fits the efforts. Check efficiency "
            "and load_friction, and set the drives' armature."
        )

    def _external(self, q: Array, wrenches: Sequence[Wrench]) -> Array:
        """Return -J^T wrench, summed over the wrenches."""
        effort = np.zeros(q.shape)
        for wrench in wrenches:
            for pose, row in zip(np.atleast_2d(q), np.atleast_2d(effort), strict=True):
                vectors = np.array([wrench.force, wrench.torque])
                if wrench.expressed_in:
                    vectors = vectors @ self.body.frame_pose(pose, wrench.expressed_in)[:3, :3].T
                jacobian = self.body.frame_jacobian(pose, wrench.frame or self.tool_frame)
                row -= vectors.ravel() @ jacobian
        return effort

    def _single(self, name: str, values: ArrayLike) -> Array:
        return checked(name, values, len(self.joints))

    def _checked(self, **arguments: ArrayLike) -> list[Array]:
        """Check arrays, and repeat single samples to the length of a batch beside them."""
        width = len(self.joints)
        arrays = [checked(name, values, width, batch=True) for name, values in arguments.items()]
        batches = {array.shape for array in arrays if array.ndim == 2}
        if len(batches) > 1:
            counts = ", ".join(f"{n} {x.shape}" for n, x in zip(arguments, arrays, strict=True))
            raise InputError(f"The arrays differ in their number of samples: {counts}.")
        if not batches:
            return arrays
        samples = batches.pop()[0]
        return [array if array.ndim == 2 else np.tile(array, (samples, 1)) for array in arrays]

    def _placed(self, payload: Payload) -> Payload:
        return replace(payload, frame=payload.frame or self.tool_frame)


@contextmanager
def _blaming(parameter: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise ParameterError(f"Parameter '{parameter}': {error}") from error
