"""Hands messages to the supervisor as plain vectors, for the node and for replay."""

from typing import Any

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.arrays import Floats, Slots
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.decode import Decoder
from apir_shield_ros.messages.types import JOINT_STATE


class Receiver:
    """Each method returns the error for which it refused a message, or None."""

    def __init__(self, loop: ControlLoop) -> None:
        self._supervisor, self._refusals = loop.supervisor, loop.refusals
        self.stamp_offset = 0
        """How far the clock of the stamps is ahead of the loop's."""
        settings = loop.settings
        self._commands = {
            source.name: Decoder(source.type, source.joints, settings.interface.channel)
            for source in settings.inputs
        }
        self._positions = Decoder(JOINT_STATE, settings.joints, "position")

    def on_command(self, name: str, message: Any, now: int) -> MessageError | None:
        """A message for the input called `name`."""
        self._supervisor.see(now)
        try:
            self._supervisor.on_command(name, *self._read(self._commands[name], message))
        except MessageError as error:
            return self._refusals.note(name, error)
        return None

    def on_measurement(self, message: Any, now: int) -> MessageError | None:
        """A JointState. One without a position of any of our joints is somebody else's."""
        self._supervisor.see(now)
        try:
            if len(message.position):
                self._supervisor.on_measurement(*self._read(self._positions, message))
        except MessageError as error:
            if error.cause != "no known joint":
                return self._refusals.note("joint_states", error)
        return None

    def on_mode(self, message: Any, now: int) -> MessageError | None:
        """A String with the shield's mode."""
        self._supervisor.see(now)
        try:
            self._supervisor.on_mode(message.data)
        except MessageError as error:
            return self._refusals.note("mode", error)
        return None

    def _read(self, decoder: Decoder, message: Any) -> tuple[Slots, Floats, int | None]:
        slots, values, stamp = decoder.decode(message)
        return slots, values, None if stamp is None else stamp - self.stamp_offset
