"""The output from tick to tick: the equation, the clamps, and the way back inside new limits."""

import numpy as np

from apir_shield_ros.apir.flow import Flow
from apir_shield_ros.apir.motion import UNLIMITED, Motion, stoppable_step
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Flags, Floats, clip


class Trajectory:
    """Starts at rest at `start`, which lies within the joints' own limits. It knows no clock."""

    def __init__(self, settings: Settings, mode: str | None, start: Floats) -> None:
        self.output: Floats = start
        self._change: Floats = np.zeros_like(start)
        self._window: tuple[Floats, Floats] | None = None
        self._flow: Flow | None = None
        self._driven: Flags | None = None
        self._motion = settings.motion(None)
        self.set_limits(settings, mode)

    def set_limits(self, settings: Settings, mode: str | None) -> None:
        """Use these settings and this mode's profile from the next tick. Call `hold` after it."""
        self._settings = settings
        self._joints = settings.apir.constants(self.output)
        self._limits = settings.motion(mode)
        self._settling = True

    def hold(self, command: Floats, driven: Flags | None) -> None:
        """Obey `command` in the `driven` joints (None for all), and stop the others."""
        self._driven = driven
        self._flow = None
        if driven is None or driven.any():
            if driven is not None:
                command = np.where(driven, command, self._joints.neutral)
            dt = 1 / self._settings.rate
            self._flow = self._settings.apir.flow(self._joints, self._limits.fit(command), dt)
            self._rest = command if self._limits.bend is None else self._flow.equilibrium()

    def track(self, window: tuple[Floats, Floats] | None) -> None:
        """Keep the output within this range around the measured pose, as far as limits allow."""
        self._window = window
        if not self._settling:
            self._motion = self._steered(self._limits, self._limits.lower, self._limits.upper)

    def jump_to(self, output: Floats) -> None:
        """Go on at rest from an output that somebody else has sent, with no command."""
        self.output, self._change, self._flow = output, np.zeros_like(output), None
        self._settling = True

    @property
    def at_rest(self) -> bool:
        """Whether the output is the stop value or, for positions, has ceased to move."""
        stop = self._settings.stop_value
        return not (self._change if stop is None else self.output != stop).any()

    def advance(self, *, walk_back: bool = True) -> Floats:
        """One tick. Without `walk_back`, a position that is outside its range only brakes."""
        u, stop = self.output, self._settings.stop_value
        waiting = self._settle() if self._settling else None
        if self._flow is None:
            goal = rest = u if stop is None else stop
        else:
            if waiting is None:
                goal, rest = self._flow(u), self._rest
            else:
                inside = clip(np, u, self._joints.lower, self._joints.upper)
                goal = np.where(waiting, u, self._flow(inside))
                rest = np.where(waiting, u, self._rest)
            if self._driven is not None:
                goal = np.where(self._driven, goal, u if stop is None else stop)
                rest = np.where(self._driven, rest, u)
        motion = self._motion
        if not walk_back:
            motion = motion._replace(lower=motion.floor, upper=motion.ceiling)
        self.output, self._change = motion.approach(u, self._change, goal, rest)
        return self.output

    def _settle(self) -> Flags | None:
        """Fit the motion to an output that the new limits do not yet hold.

        Returns the joints in which the equation must wait, or None once all is inside.
        """
        u, new, old = self.output, self._limits, self._motion
        floor, ceiling = np.minimum(new.lower, u), np.maximum(new.upper, u)
        motion = self._steered(new, floor, ceiling)
        overruns = np.zeros(len(u), bool)
        if new.bend is not None:
            # A joint that cannot stop in time brakes as hard as it was allowed to before, which
            # keeps it within the range that held before.
            room = np.where(self._change > 0, ceiling - u, u - floor)
            overruns = abs(self._change) - new.bend > stoppable_step(np, room, new.bend)
            earlier = UNLIMITED if old.bend is None else old.bend
            motion = motion._replace(
                floor=np.where(overruns, np.minimum(floor, old.floor), floor),
                ceiling=np.where(overruns, np.maximum(ceiling, old.ceiling), ceiling),
                bend=np.where(overruns, np.maximum(new.bend, earlier), new.bend),
                step=np.where(overruns, 0.0, new.step),
            )
        self._motion = motion
        self._settling = bool((overruns | (u < new.lower) | (u > new.upper)).any())
        if not self._settling:
            return None
        outside: Flags = (u < self._joints.lower) | (u > self._joints.upper)
        return outside

    def _steered(self, limits: Motion, floor: Floats, ceiling: Floats) -> Motion:
        """The limits narrowed to the tracking window, which never draws the output outwards."""
        lower, upper = limits.lower, limits.upper
        if self._window is not None:
            lower, upper = (
                clip(np, clip(np, bound, *self._window), floor, ceiling) for bound in (lower, upper)
            )
        return limits._replace(lower=lower, upper=upper, floor=floor, ceiling=ceiling)
