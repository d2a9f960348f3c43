"""Tells joints that do not follow the output from those that are merely slow or sagging."""

import numpy as np

from apir_shield_ros.apir.commands import Commands
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Flags, Floats
from apir_shield_ros.clock import FOREVER, SECOND

CHECK_PERIOD = SECOND // 20
# These are shares of a joint's max_tracking_error.
_AT_THE_WINDOW, _HELD_BACK_BY, _PROGRESS, _FAR = 0.99, 0.1, 0.2, 2.0
_LONGEST_PROGRESS = 0.05  # of the range, for a joint whose window is wide


class Blockage:
    """A joint is blocked once its window has held a command back for `blocked_timeout` in all,
    with no progress in between. So a command that swings to and fro cannot hide it.
    """

    def __init__(self, settings: Settings) -> None:
        self.use(settings)
        self.forget()

    def use(self, settings: Settings) -> None:
        """New limits and timeouts."""
        self._settings, limits = settings, settings.limits
        self._windows = limits.max_tracking_error
        self._has_windows = bool(np.isfinite(self._windows).any())
        self._progress = np.minimum(
            _PROGRESS * self._windows, _LONGEST_PROGRESS * (limits.upper - limits.lower)
        )

    def forget(self) -> None:
        """Hold nothing against any joint, and check nothing until `watch`."""
        self.pause()
        self._stood_at, self._held_for, self._far_for = np.zeros((3, len(self._windows)))
        self.blocked: list[str] = []
        """As of the last `check`."""

    def pause(self) -> None:
        """Count no time until `watch`."""
        self.next_check = FOREVER

    def watch(self, now: int) -> None:
        """Count from now on, unless it does so already or there is no window."""
        if self.next_check == FOREVER and self._has_windows:
            self._checked, self.next_check = now, now + CHECK_PERIOD

    def has_left(self, output: Floats, measured: Floats) -> str | None:
        """The fault, in words, if a joint that was not measured for a while is far from here."""
        is_exempt = np.isinf(self._settings.blocked_timeout)
        return self._too_far(output, measured, self._is_far(output, measured) & ~is_exempt)

    def check(
        self, output: Floats, measured: Floats, commands: Commands, mode: str | None, now: int
    ) -> str | None:
        """The fault, in words, if there is one."""
        seconds, timeouts = (now - self._checked) / SECOND, self._settings.blocked_timeout
        self._checked, self.next_check = now, now + CHECK_PERIOD
        error = output - measured

        self._far_for = np.where(self._is_far(output, measured), self._far_for + seconds, 0.0)
        moved = abs(measured - self._stood_at) > self._progress
        self._stood_at[moved], self._held_for[moved] = measured[moved], 0.0
        held = self._held_back(output, error, commands, mode)
        self._held_for[held & ~moved] += seconds

        joints = self._settings.joints
        self.blocked = [joints[i] for i in np.flatnonzero(held & (self._held_for > timeouts))]
        if len(self.blocked) > 1:
            return (
                f"{', '.join(self.blocked)} do not follow the output; they are blocked, their "
                "drives are off, or they sag by more than max_tracking_error"
            )
        return self._too_far(output, measured, self._far_for > timeouts)

    def _is_far(self, output: Floats, measured: Floats) -> Flags:
        return np.asarray(abs(output - measured) > _FAR * self._windows)

    def _too_far(self, output: Floats, measured: Floats, joints: Flags) -> str | None:
        for i in np.flatnonzero(joints):
            return (
                f"'{self._settings.joints[i]}' is measured at {measured[i]:g}, more than twice its "
                f"max_tracking_error from the output {output[i]:g}; it was moved, its drive is "
                "off, or its sensor has failed"
            )
        return None

    def _held_back(
        self, output: Floats, error: Floats, commands: Commands, mode: str | None
    ) -> Flags:
        """Where the output is at its window, and the command lies beyond it."""
        held: Flags = commands.driven & (abs(error) >= _AT_THE_WINDOW * self._windows)
        if held.any():
            limits = self._settings.limits_in(mode)
            settles_at = self._settings.apir.equilibrium(commands.values)
            wanted = np.clip(settles_at, limits.lower, limits.upper) - output
            held &= wanted * np.sign(error) > _HELD_BACK_BY * self._windows
        return held
