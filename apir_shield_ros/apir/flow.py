"""Solutions of the APIR equation over one step, for numpy arrays and torch tensors.

With the output u, the command c and the limit L on u's side all measured from neutral:

    du/dt = p1 c (1 - (u/L)^gamma) - p2 u

A flow is built for one command and one step length, and then called on any number of states.
Nothing here clamps its result or branches on data. docs/guarantees.md has the derivation.
"""

import math
from typing import Any, NamedTuple, Protocol

from apir_shield_ros.arrays import Array, at_least, at_most, clip, namespace, positive_part

SUB_STEP = 1e-3
"""The longest sub-step in seconds for gamma above 2, up to `MAX_SUB_STEPS` of them."""
MAX_SUB_STEPS = 100

# These keep every value and gradient within float32. None moves a result by 1e-14 of its range.
TINY = 1e-18
_HUGE_COMMAND = 1e24
_HUGE_DRIVE = 1e15
_NEWTON_STEPS = 10


class Joints(NamedTuple):
    """Constants shaped (joints,), all of one kind, dtype and device."""

    lower: Array
    upper: Array
    neutral: Array
    below: Array
    """neutral - lower, but at least `TINY`."""
    above: Array
    p1: Array
    p2: Array
    gamma: Array
    max_rate: Array
    zero: Array
    """With `one`: numpy is quicker with an array than with a Python number."""
    one: Array


class Flow(Protocol):
    """What one held command does to the output in one step."""

    def __call__(self, u: Array) -> Array:
        """The output one step after `u`, which must lie within the limits."""

    def equilibrium(self) -> Array:
        """Where the output settles."""


class _Side:
    """One side of neutral, mirrored so that the command is positive and scaled to width 1.

    There x' = (p2/2) (drive (1 - x^2) - 2x), and `gap(x)` decays at the constant rate `decay`.
    """

    def __init__(self, xp: Any, joints: Joints, push: Array, width: Array) -> None:
        self.width = width
        self.drive = at_most(xp, push, _HUGE_DRIVE * width) / width
        self.stiffness = xp.sqrt(joints.one + self.drive * self.drive)
        self.settled = self.drive / (joints.one + self.stiffness)
        self.decay = joints.p2 * self.stiffness
        self._one = joints.one

    def gap(self, x: Array) -> Array:
        """(q - x) / (1 + q x) for the equilibrium q. The function is its own inverse."""
        return (self.settled - x) / (self._one + self.settled * x)

    def slopes(
        self, divisor: Array, start: Array, end: Array, fade: Array, time: Array
    ) -> tuple[Array, Array]:
        """dx1/dx0 and twice dx1/ddrive, over a `time` in which the gap goes from `start` to `end`.

        Both follow from differentiating gap(x1) = gap(x0) fade. `divisor` is 1 + q x0.
        """
        below = 1 + self.settled * end
        ratio = (1 + self.settled**2) / below  # 1 + q x1 without cancellation
        by_state = fade * (ratio / divisor) ** 2
        pull = (1 - fade) * (1 - start * end) + 2 * time * self.decay * end * self.drive
        return by_state, pull / self.stiffness**2 * (ratio / below)


class RiccatiFlow:
    """The exact solution for gamma = 2. `push` is the command measured from neutral."""

    def __init__(self, joints: Joints, push: Array, dt: float) -> None:
        xp = self._xp = namespace(push)
        one = joints.one
        upwards = (push >= joints.zero) * one
        downwards = one - upwards
        self._joints = joints
        self._dt = dt * one
        self._sign = upwards - downwards
        self._gain = 2 * joints.p1 / joints.p2
        push = push * self._sign * self._gain
        self._ahead = _Side(xp, joints, push, upwards * joints.above + downwards * joints.below)
        behind = _Side(xp, joints, push, upwards * joints.below + downwards * joints.above)
        # 1 - q without cancellation: it sets how long a huge command takes to leave the far limit.
        self._slack = 2 / ((one + behind.stiffness) * (one + behind.settled))
        behind.settled = behind.settled + TINY  # a zero command has a finite crossing time too
        self._behind, self._backwards = behind, -behind.width
        self._spread = behind.settled + one / behind.settled
        self._fade = xp.exp(behind.decay * -dt)

    def __call__(self, u: Array, parts: list[Array] | None = None) -> Array:
        xp, joints, ahead, behind = self._xp, self._joints, self._ahead, self._behind
        zero = joints.zero
        mirrored = (u - joints.neutral) * self._sign
        lead = at_least(xp, mirrored, zero) / ahead.width
        lag = positive_part(xp, mirrored / self._backwards, zero)

        # Behind neutral until the gap has shrunk to q; this part is zero once it has.
        divisor = joints.one - lag + lag * self._slack
        far_gap = (behind.settled + lag) / divisor
        before = at_most(xp, behind.gap(far_gap * self._fade), zero)
        crossing = xp.log1p(lag * self._spread / divisor) / behind.decay  # log(gap / q)

        # Ahead of neutral for the rest of the step; this part is zero if no time is left.
        early = at_most(xp, crossing - self._dt, zero)
        fade = xp.exp(ahead.decay * early)
        near_gap = ahead.gap(lead)
        after = ahead.gap(near_gap * fade)
        if parts is not None:
            parts += divisor, far_gap, crossing, lead, near_gap, fade, early
        return joints.neutral + self._sign * (before * behind.width + after * ahead.width)

    def with_slopes(self, u: Array) -> tuple[Array, Array, Array]:
        """The next output and its derivatives by `u` and by the command, quicker than autograd."""
        xp, ahead, behind = self._xp, self._ahead, self._behind
        parts: list[Array] = []
        result = self(u, parts)
        divisor, far_gap, crossing, lead, near_gap, fade, early = parts
        end = at_least(xp, far_gap * self._fade, behind.settled)
        time = at_most(xp, crossing, self._dt)
        first, first_drive = behind.slopes(divisor, far_gap, end, end / far_gap, time)
        divisor, end = 1 + ahead.settled * lead, near_gap * fade
        second, second_drive = ahead.slopes(divisor, near_gap, end, fade, -early)
        return result, second * first, (second * first_drive + second_drive) * (self._gain / 2)

    def equilibrium(self) -> Array:
        return self._from_fraction(self._ahead.settled)

    def steep_equilibrium(self) -> Array:
        """The equilibrium for the joints' own gamma, by Newton's method from above."""
        drive, gamma = self._ahead.drive, self._joints.gamma
        x = at_most(self._xp, drive / 2, 1.0)
        for _ in range(_NEWTON_STEPS):
            power = x ** (gamma - 1)
            x = x - (drive * (power * x - 1) + 2 * x) / (drive * gamma * power + 2)
        return self._from_fraction(x)

    def _from_fraction(self, x: Array) -> Array:
        return self._joints.neutral + self._sign * x * self._ahead.width


class SteepFlow:
    """Gamma above 2: Riccati sub-steps under the command c s(x), with s taken at their midpoints.

    s = 1 + x^2 + ... + x^(gamma-2), so that (1 - x^2) s = 1 - x^gamma.
    """

    def __init__(self, joints: Joints, push: Array, dt: float, max_gamma: int) -> None:
        self._joints = joints
        self._push = push
        self._count = min(max(math.ceil(dt / SUB_STEP - 1e-6), 1), MAX_SUB_STEPS)
        self._dt = dt / self._count
        self._terms = [(joints.gamma > power) * joints.one for power in range(2, max_gamma, 2)]

    def __call__(self, u: Array) -> Array:
        xp, joints = namespace(u), self._joints
        for index in range(self._count):
            if index:  # rounding must not carry the next sub-step's start past a limit
                u = clip(xp, u, joints.lower, joints.upper)
            midpoint = RiccatiFlow(joints, self._boosted(xp, u), self._dt / 2)(u)
            u = RiccatiFlow(joints, self._boosted(xp, midpoint), self._dt)(u)
        return u

    def equilibrium(self) -> Array:
        return RiccatiFlow(self._joints, self._push, 0.0).steep_equilibrium()

    def _boosted(self, xp: Any, u: Array) -> Array:
        joints = self._joints
        offset = clip(xp, u - joints.neutral, -joints.below, joints.above)
        high, low = at_least(xp, offset, joints.zero), at_most(xp, offset, joints.zero)
        x = high / joints.above + low / joints.below
        square = x * x
        series = joints.zero
        for term in reversed(self._terms):
            series = (series + term) * square
        return self._push * (joints.one + series)


class LagFlow:
    """The `target` mode: du/dt = p2 (r - u), for the command r kept within the limits."""

    def __init__(self, joints: Joints, command: Array, dt: float) -> None:
        xp = namespace(command)
        self._target = clip(xp, command, joints.lower, joints.upper)
        self._fade = xp.exp(joints.p2 * -dt)

    def __call__(self, u: Array) -> Array:
        return self._target + (u - self._target) * self._fade

    def equilibrium(self) -> Array:
        return self._target


def direct_flow(joints: Joints, command: Array, dt: float, max_gamma: int) -> Flow:
    """The `direct` mode: the equation itself, for any finite command."""
    push = clip(namespace(command), command, -_HUGE_COMMAND, _HUGE_COMMAND) - joints.neutral
    if max_gamma == 2:
        return RiccatiFlow(joints, push, dt)
    return SteepFlow(joints, push, dt, max_gamma)
