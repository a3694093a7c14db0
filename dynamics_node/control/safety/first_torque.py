"""After enabling: do the drives take our commands with the declared sign, unit and gravity?

Nothing that is measured under another controller can tell, so the first torque has to. Holding by a
wrong convention would throw the arm. So from the moment that one is found, commands are converted
to the convention that explains what the arm did.
"""

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.control.command import Command
from dynamics_node.control.safety.conventions import Convention, ConventionBank, Evidence
from dynamics_node.control.safety.delivery import DeliveredEffort
from dynamics_node.control.safety.faults import Cause, Fault
from dynamics_node.control.safety.supervisor import Control, Phase, Supervisor
from dynamics_node.control.state.filter import State
from dynamics_node.errors import NotReadyError
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.joint_units import scaled

_FIRST = 0.5  # [s] in charge that count as the first moments
_PATIENCE = 0.006  # [s] for which the convention in force must be contradicted
_SWITCHING = 0.04  # [s] likewise, if a switch of controllers may have dropped the effort
_OBEDIENT = 0.1  # [s] as declared, after which a push is likelier than a mistake
_STRIKES = 3  # and states in a row
_MEMORY = 0.03  # [s]
_GROSS = 5.0  # margins by which the first moments are off, where that needs no explanation
_BETTER = 0.3  # the most that another convention may cost, as a share of the one in force
_MOVING = 0.02  # [rad/s or m/s]; drives that are off, under a brake, prove nothing
_RUNAWAY = 0.2  # [rad] that a joint goes on after another fault, before it is judged
_PROOF = 0.1  # [rad or m] along a trajectory, which a reversed joint cannot follow
_LOADED = 3.0  # margins of gravity effort, at which a wrong gain or gravity would have shown


class FirstTorqueCheck:
    """Watches from :meth:`arm` until each joint has followed a trajectory.

    Attributes:
        found: The convention that commands are converted to; None while the parameters hold.
        failed: Whether the robot had better be with another controller: there is ``found``, or
            it does not obey and no convention explains that.
    """

    def __init__(self, robot: Robot, supervisor: Supervisor) -> None:
        self._robot, self._supervisor = robot, supervisor
        self.found: Convention | None = None
        self.failed = False
        self._declared = Convention(np.ones(len(robot.joints)))
        self._delivered: DeliveredEffort | None = None  # while it watches
        self._in_charge = self._still = 0.0  # [s] so far
        self._strikes, self._doubt = 0, 0.0  # states and [s] against the convention in force
        self._standing = True  # no trajectory has run since it took charge
        self._faulted_at: Array | None = None  # where a fault began to stop the arm
        self._settled = False  # the arm has come to rest since then
        self._obeyed = 0.0  # [s] since then in which nothing spoke against the parameters

    def arm(self, measured: Mask) -> None:
        """Begin with the next command that reaches the robot; ``measured`` efforts are trusted."""
        self._delivered = DeliveredEffort(self._robot, measured)
        self._bank = ConventionBank(self._robot)
        self._unproven: Mask = np.ones(len(measured), dtype=np.bool_)
        self._scalable = True  # gain and gravity are still in question
        self._start_over()

    def reset(self) -> None:
        """Give the robot another try, or raise :class:`NotReadyError` if a mistake was found."""
        if self.found:
            raise NotReadyError(f"{self._explanation()} A reset would not cure it.")
        self.failed = False

    def check(self, state: State, period: float) -> Fault | None:
        """Take a state before it is answered; return a fault for each new verdict."""
        if (delivered := self._delivered) is None:
            return None
        wanted = self._robot.parameters.safety.check_first_torque or self.found
        if not (wanted and self._supervisor.connected):
            self._start_over()
            return None
        self._in_charge += state.dt
        if self._supervisor.control is not Control.FAULT:
            self._faulted_at = None
        elif self._faulted_at is None:
            self._faulted_at = state.position
        moving = np.abs(state.velocity).max() > _MOVING
        self._still = 0.0 if moving else self._still + state.dt
        # A verdict that holds the arm is final, except weak drives: they may have been off.
        if self.found and self._still > _FIRST and abs(self.found.gain[0]) >= 1:
            self._scalable = False
        if self._resting():
            return None
        if (seen := delivered.update(state, period, standing=self._standing)) is None:
            return None
        present = self.found or self._declared
        excess = seen.excess(self._bank.effort(present, seen))
        loaded = np.abs(seen.gravity) > _LOADED * seen.margin
        if self._pushable() and not self.found:  # but the switch may come late, and unannounced
            excess *= delivered.measured | (loaded & (excess > _GROSS))
        if moving and excess.max() > 1:
            self._strikes, self._doubt = self._strikes + 1, self._doubt + state.dt
        else:
            self._strikes, self._doubt = 0, 0.0
            self._obeyed += state.dt
        if self._strikes == 1 and not self.found:
            self._bank.forget()
            self._weight = 0.0
        if self._strikes or (self.found and moving):
            self._weight = min(self._weight + state.dt, _MEMORY)
            self._bank.add(seen, state.dt / max(self._weight, state.dt))
        elif not (self.found or self._standing) and excess.max() <= 1:
            # A trajectory runs, so our commands are what carries these joints.
            self._unproven = self._unproven & ~loaded
            self._scalable &= not loaded.any()
        due = self._strikes >= _STRIKES and self._doubt >= _PATIENCE
        # A push cannot set a measured effort apart from its command.
        if due and ((excess > 1)[delivered.measured].any() or self._rules_out_a_push(state)):
            return self._reconsider(present, seen, excess.max())
        return None

    def convert(self, command: Command) -> None:
        """Take a new command, and convert it in place if need be. Its ``total`` stays as meant."""
        if self._delivered is None:
            return
        meant, state = command.effort, command.state
        declared = np.zeros(len(meant)) if command.compensated is None else command.compensated
        if self.found:
            command.effort = self.found.command_for(self._robot, meant, state.position)
            command.compensated = meant + declared - command.effort
        if self._supervisor.connected:
            self._delivered.note(state.time, command.effort, declared)
            self._prove(command)

    def _start_over(self) -> None:
        assert self._delivered is not None
        self._delivered.reset()
        self._in_charge = self._still = self._doubt = self._weight = 0.0
        self._strikes = 0
        self._origin: Array | None = None
        self._standing, self._settled, self._obeyed = True, False, 0.0
        self._suspect = self._unproven  # the joints that may be found reversed now

    def _rules_out_a_push(self, state: State) -> bool:
        """Tell whether the motion may be judged: a push briefly looks like a reversed joint."""
        if (
            self.failed
            or self._obeyed < _OBEDIENT
            or self._robot.parameters.safety.check_first_move
        ):
            return True
        if self._faulted_at is None:
            return False
        travel = np.abs(state.position - self._faulted_at)
        return bool((travel > scaled(_RUNAWAY, self._robot.prismatic)).any())

    def _pushable(self) -> bool:
        """Tell whether it is a holding arm whose motion says more of a hand than of the drives."""
        return self._supervisor.phase is Phase.HOLDING and self._settled

    def _resting(self) -> bool:
        """Tell whether there is nothing to learn now, so that the loop is spared the work."""
        assert self._delivered is not None
        quiet = self._in_charge > _FIRST and self._still > _FIRST / 5
        self._settled |= quiet
        if resting := quiet or not (self.found or self._scalable or self._suspect.any()):
            self._delivered.reset()
        return resting

    def _prove(self, command: Command) -> None:
        """Note which joints have followed a trajectory, and end the check once all have."""
        reference, position = command.reference.position, command.state.position
        phase = self._supervisor.phase
        self._standing &= phase is not Phase.TRACKING and not self.found
        if self.found or self._standing or phase is Phase.FAULT:
            self._suspect = self._unproven
            return
        # Once it has run, only a joint that is far off, or goes the wrong way, is in doubt.
        suspect = np.abs(reference - position) > _PROOF
        if phase is not Phase.TRACKING:
            self._origin = None
        elif self._origin is None:
            self._origin = np.array([reference, position])
        else:
            asked, went = reference - self._origin[0], position - self._origin[1]
            followed = (np.abs(asked) > _PROOF) & (went * np.sign(asked) > _PROOF / 2)
            self._unproven = self._unproven & ~followed
            suspect |= went * asked < -((_PROOF / 20) ** 2)
        self._suspect = self._unproven & (suspect | self._scalable)
        if not (self._scalable or self._unproven.any()):
            self._delivered = None

    def _reconsider(self, present: Convention, seen: Evidence, excess: float) -> Fault | None:
        """Change over if another convention explains what the present one does not."""
        bank = self._bank
        if not self.found and self._doubt < _SWITCHING and seen.allows_a_gap():
            return None
        best = bank.best(present, self._suspect, scalable=self._scalable)
        if not self.found and seen.excuses(bank.effort(present, seen), by_part=best.gain.min() > 0):
            return None
        fits = self.found or seen.excess(bank.effort(best, seen)).max() <= 1
        if fits and bank.cost(best) <= _BETTER * bank.cost(present):
            self.found, self._strikes, self._doubt = None if best.as_declared else best, 0, 0.0
        # Too strong a drive also makes the downstream controller oscillate, which fits nothing.
        elif self.failed or excess < _GROSS or self._obeyed > _OBEDIENT:
            return None
        self.failed = True
        return Fault.of(Cause.FIRST_TORQUE, self._explanation())

    def _explanation(self) -> str:
        if self.found is None:
            return (
                "The arm did not move as its first commands should have made it. Check "
                "command_type, each sign and hardware_compensation, and that nothing touched it."
            )
        return (
            f"The arm does not answer its commands as the parameters say. Most likely "
            f"{self.found.explain(self._robot)}. Give it to another controller, correct that, and "
            "start again."
        )
