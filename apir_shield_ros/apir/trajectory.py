"""The output from tick to tick: the equation, the clamps, and the way back inside new limits."""

from typing import cast

import numpy as np

from apir_shield_ros.apir.flow import Flow
from apir_shield_ros.apir.motion import Motion
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Flags, Floats, clip


class Trajectory:
    """Starts at rest at `start`, which lies within the joints' own limits. It knows no clock."""

    def __init__(self, settings: Settings, mode: str | None, start: Floats) -> None:
        self.output: Floats = start
        self._change: Floats = np.zeros_like(start)
        self._window: Floats | None = None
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

    def track(self, window: Floats | None) -> None:
        """Keep the output between two rows around the measured pose, as far as limits allow."""
        self._window = window
        if self._settling:
            return
        limits = self._motion = self._limits
        if window is not None:  # what `within` comes to for an output that is inside
            steered = clip(np, window, limits.lower, limits.upper)
            self._motion = Motion(steered[0], steered[1], *limits[2:])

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
        return cast(Floats, self.output)

    def _settle(self) -> Flags | None:
        """Fit the motion to an output that the new limits do not yet hold.

        Returns the joints in which the equation must wait, or None once all is inside.
        """
        u, new = self.output, self._limits
        motion, overruns = new.entered(self._motion, u, self._change)
        self._motion = motion if self._window is None else motion.within(u, self._window)
        self._settling = bool((overruns | (u < new.lower) | (u > new.upper)).any())
        if not self._settling:
            return None
        outside: Flags = (u < self._joints.lower) | (u > self._joints.upper)
        return outside
