"""Every decision of the APIR node, free of ROS: start, timeout, modes, retunes and time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from apir_shield_ros.apir.commands import Commands
from apir_shield_ros.apir.measurements import Measurements
from apir_shield_ros.apir.motion import Limits
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.status import State, Status
from apir_shield_ros.apir.trajectory import Trajectory
from apir_shield_ros.arrays import Floats, clip
from apir_shield_ros.clock import BACKLOG_TIME, FOREVER, NEVER, SECOND, TickGrid, nanoseconds
from apir_shield_ros.errors import MessageError, Refusals, suggest

MAX_CLOCK_STEP = SECOND
"""The longest step of simulated time that is followed period by period; more is a jump."""
LONGEST_BLIND_HOLD = 2 * SECOND
"""How long a tracked position is still sent after its measurement went stale."""
STOP_REPEATS = 3
"""How often a completed stop is sent before silence, since subscribers may drop a message."""


class Limiter:
    """Turns messages and the time, in nanoseconds, into outputs. It starts active and silent.

    Call the `on_` methods as messages arrive and `tick` at least once a period. The `on_` methods
    return the error for which they refused a message, or None.
    """

    def __init__(self, settings: Settings) -> None:
        self.commands = Commands(settings)
        self.measurements = Measurements(settings.joints)
        self.mode: str | None = None
        """The last valid mode, whose profile stays in force even when it is stale."""
        self.refusals = Refusals()
        self.timeouts = 0
        self.missed_ticks = 0
        self._grid: TickGrid | None = None
        self._now = self._mode_time = self._deaf_until = NEVER
        self._trajectory: Trajectory | None = None
        self._driven_count = self._stops_sent = 0
        self._measured_until = FOREVER
        self._blind_since: int | None = None
        self._use(settings)

    def on_command(self, name: str, message: Any, now: int) -> MessageError | None:
        """A message for the input called `name`."""
        self._see(now)
        obey = self.commands.obeys(name, self._fresh_mode(now)) and now >= self._deaf_until
        try:
            self.commands.receive(name, message, now, self.settings.command_timeout, obey)
        except MessageError as error:
            return self.refusals.note(name, error)
        return None

    def on_measurement(self, message: Any, now: int) -> MessageError | None:
        """A JointState with measured positions."""
        self._see(now)
        if now < self._deaf_until:
            return None
        try:
            self.measurements.receive(message, now, self.settings.measurement_timeout)
        except MessageError as error:
            return self.refusals.note("joint_states", error)
        self._window_is_stale = True
        return None

    def on_mode(self, message: Any, now: int) -> MessageError | None:
        """A String with the shield's mode. An unknown one is a timeout."""
        self._see(now)
        mode, known = message.data, self.settings.modes
        if mode not in known or self._fresh_mode(now) is None:
            self.commands.forget()
        if mode not in known:
            self._mode_time = NEVER
            detail = f"'{mode:.80}' is not in modes; {suggest(mode, known)}"
            return self.refusals.note("mode", MessageError("unknown mode", detail))
        if now >= self._deaf_until:  # a queued mode is the best guess, but no sign of life
            self._mode_time = now
        if mode != self.mode:
            self.commands.change_mode(self.mode, mode)
            self.mode = mode
            self._apply_limits()
        return None

    def tick(self, now: int) -> Floats | None:
        """The output to send, or None if no period has passed or the node must stay silent."""
        self._see(now)
        if self._grid is None:
            self._grid = TickGrid(self.settings.rate, now)
        lateness = now - self._grid.due
        ticks = self._grid.advance(now)
        if not ticks:
            return None
        if len(ticks) == 1:
            return self.run_period(now - lateness)
        if self._catches_up(lateness):
            outputs = [self.run_period(self._grid.time(index)) for index in ticks]
            return next((u for u in reversed(outputs) if u is not None), None)
        self.missed_ticks += len(ticks) - 1
        return self.run_period(now)

    def prepare(self) -> None:
        """Do now the work that new commands would cause in the next tick. No output changes."""
        if self._trajectory is not None and self.commands.review_at == NEVER:
            self._review_commands(self._trajectory, self._now)

    def retune(self, settings: Settings) -> None:
        """Use new limits, gains, profiles and timeouts from the next tick."""
        if self.settings.modes and self._fresh_mode(self._now) is None:
            self._mode_time = NEVER  # a longer timeout must not revive it
        self._use(settings)
        self._apply_limits()

    def stop(self) -> Iterator[Floats]:
        """The outputs, one a period, that bring the joints to their stop. Then it starts afresh."""
        self.commands.forget()
        trajectory = self._trajectory
        silent = self.settings.output.silent_when_stopped and self._stops_sent >= STOP_REPEATS
        if trajectory is not None and not silent:
            trajectory.hold(self.commands.values, np.zeros(len(self.settings.joints), bool))
            while not trajectory.at_rest:
                yield trajectory.advance(walk_back=False)
            for _ in range(STOP_REPEATS):
                yield trajectory.output
        self._forget_the_past()
        self._trajectory = None

    def resume_from_stop(self, now: int) -> None:
        """The joints have been stopped meanwhile: go on from there, with new commands only."""
        self._drop_backlog(now)
        if self._trajectory is not None:
            stop = self.settings.stop_value
            self._trajectory.jump_to(self._trajectory.output if stop is None else stop)
            self._driven_count = self._stops_sent = 0

    @property
    def next_tick(self) -> int | None:
        """When the next period is due; None if the next `tick` starts the count."""
        return None if self._grid is None else self._grid.due

    @property
    def limits(self) -> Limits:
        """The limits in force: the mode's profile, or the joints' own."""
        return self.settings.limits_in(self.mode)

    @property
    def driving(self) -> bool:
        """Whether the driver has been told anything but the stop, or is about to be."""
        trajectory = self._trajectory
        return trajectory is not None and (self._driven_count > 0 or not trajectory.at_rest)

    @property
    def needs_measurements(self) -> bool:
        """Whether `on_measurement` can have any effect at present."""
        return self.settings.stop_value is None and (self._trajectory is None or self._tracks)

    def status(self) -> Status:
        """What the limiter is doing as of its last tick, and why."""
        settings, now = self.settings, self._now
        idle = State.WAITING if self._trajectory is None else State.TIMED_OUT
        if self._trajectory is None and self.needs_measurements:
            if stale := self.measurements.stale_joints(now, settings.measurement_timeout):
                return Status(idle, f"no fresh position of {', '.join(stale)}")
            if reason := self.measurements.out_of_range(settings):
                return Status(State.OUT_OF_RANGE, reason)
        elif self._tracks and now > self._measured_until:
            return Status(idle, f"no fresh positions on {settings.measurement_topic}")
        if settings.modes and self._fresh_mode(now) is None:
            return Status(idle, "no fresh mode")
        if self._driven_count < len(settings.joints):
            if silent := self.commands.silent_inputs(self.mode):
                return Status(idle, f"no fresh command from {', '.join(silent)}")
            if not self._driven_count:
                return Status(State.WAITING, f"no input is obeyed in mode {self.mode}")
        return Status(State.WAITING if self._trajectory is None else State.DRIVING, "")

    def run_period(self, time: int) -> Floats | None:
        """The period that ends at `time`. Only `tick` calls it; a subclass may observe it."""
        settings, commands = self.settings, self.commands
        if settings.modes and self._fresh_mode(time) is None:
            commands.forget()
        if self._trajectory is not None and (self._window_is_stale or time > self._measured_until):
            self._track(self._trajectory, time)
        if self._trajectory is None:
            if not commands.refresh(time, settings.command_timeout):
                return None
            if settings.stop_value is None:
                return self._start_from_measurement(time)
            self._begin(settings.stop_value)
        trajectory = self._trajectory
        assert trajectory is not None
        if time > commands.review_at:
            self._review_commands(trajectory, time)
        output = trajectory.advance()
        if settings.output.silent_when_stopped:
            self._stops_sent = 0 if self.driving else self._stops_sent + 1
            if self._stops_sent > STOP_REPEATS:
                return None
        return output

    def _use(self, settings: Settings) -> None:
        self.settings: Settings = settings
        self._tracked = np.flatnonzero(np.isfinite(settings.max_tracking_error))
        self._tracks = len(self._tracked) > 0
        self._leeway = np.stack([-settings.max_tracking_error, settings.max_tracking_error])
        self._window_is_stale = True

    def _start_from_measurement(self, time: int) -> Floats | None:
        settings, measured = self.settings, self.measurements
        if measured.stale_joints(time, settings.measurement_timeout):
            return None
        if measured.out_of_range(settings):
            return None
        pose: Floats = clip(np, measured.positions, settings.limits.lower, settings.limits.upper)
        self._review_commands(self._begin(pose), time)
        return pose

    def _begin(self, start: Floats) -> Trajectory:
        self._trajectory = Trajectory(self.settings, self.mode, start)
        self.commands.review_at = NEVER
        self._window_is_stale, self._blind_since = True, None
        self._stops_sent = 0
        return self._trajectory

    def _review_commands(self, trajectory: Trajectory, time: int) -> None:
        commands = self.commands
        before = commands.driven
        count = self._driven_count = commands.refresh(time, self.settings.command_timeout)
        partial = count < len(before)
        if partial and (before & ~commands.driven).any() and self.status().state is State.TIMED_OUT:
            self.timeouts += 1
        trajectory.hold(commands.values, commands.driven if partial else None)

    def _track(self, trajectory: Trajectory, time: int) -> None:
        """Follow a new measurement, or time out on a stale one."""
        blind_since, self._blind_since, self._window_is_stale = self._blind_since, None, False
        if not self._tracks:
            self._measured_until = FOREVER
            trajectory.track(None)
            return
        oldest = min(self.measurements.times[self._tracked].tolist())
        self._measured_until = oldest + nanoseconds(self.settings.measurement_timeout)
        if time > self._measured_until:
            self.commands.forget()
            self._blind_since = time if blind_since is None else blind_since
            lost = time - self._blind_since > LONGEST_BLIND_HOLD
        else:
            window = self.measurements.positions + self._leeway
            trajectory.track(window)
            u = trajectory.output
            lost = blind_since is not None and bool(((u < window[0]) | (u > window[1])).any())
        # A driver that was away may find its joints anywhere, and would leap to the held output.
        if lost and trajectory.at_rest:
            self._trajectory = None

    def _apply_limits(self) -> None:
        self.commands.review_at = NEVER
        if self._trajectory is not None:
            self._trajectory.set_limits(self.settings, self.mode)

    def _fresh_mode(self, now: int) -> str | None:
        stale = now - self._mode_time > self.settings.mode_timeout * SECOND
        return None if stale else self.mode

    def _see(self, now: int) -> None:
        if now < self._now:
            self._forget_the_past()
            # A velocity or an effort is still applied, so it keeps its state and ramps to the stop.
            if self.settings.stop_value is None:
                self._trajectory = None
        elif now > self._now and self._grid is not None:
            lateness = now - self._grid.due
            if lateness > self.settings.command_timeout * SECOND and not self._catches_up(lateness):
                self._drop_backlog(now)
                if self.settings.stop_value is None:  # positions have stood still meanwhile
                    self.resume_from_stop(now)
        self._now = now

    def _catches_up(self, lateness: int) -> bool:
        """A real driver would see missed periods that are made up as one leap."""
        return self.settings.use_sim_time and lateness <= MAX_CLOCK_STEP

    def _forget_the_past(self) -> None:
        self.commands.forget()
        self.measurements.forget()
        self._mode_time = self._deaf_until = NEVER
        self._driven_count = 0
        self._grid = None

    def _drop_backlog(self, now: int) -> None:
        self.commands.forget()
        self._deaf_until = now + BACKLOG_TIME
