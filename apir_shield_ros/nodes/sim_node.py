"""`sim_node`: a `Simulation` on ROS topics, paced by the wall clock."""

import array
import time
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from apir_shield_ros.clock import SECOND, TickGrid
from apir_shield_ros.errors import MessageError
from apir_shield_ros.nodes.companion import CompanionNode
from apir_shield_ros.nodes.process import ros_context
from apir_shield_ros.nodes.sim_sensors import sensor_messages
from apir_shield_ros.nodes.transport import Inbox
from apir_shield_ros.sim.simulation import Simulation
from apir_shield_ros.sim.viewer import viewing
from apir_shield_ros.sim.world import DivergedError

SENSOR_RATE = 50.0
PATIENCE = 0.2
"""Wall seconds that simulated time waits for an output of the APIR node that is due."""
_POLL_PERIOD = 2e-4


class SimNode(CompanionNode):
    """Takes the actuator topic; publishes `/clock`, `joint_states` and the equipment's sensors."""

    def __init__(self) -> None:
        super().__init__("sim")
        apir = self.safety_nodes(shield=False).apir
        self.simulation = sim = Simulation(self.values, apir, self.folder_of("model"))
        self._commands = Inbox(self, sim.input.type, sim.input.topic)
        self._command_period = int(SECOND / apir.rate) if apir else None
        self._command_due: int | None = None
        self._clock_publisher = self.create_publisher(Clock, "/clock", 10)
        topic = apir.measurement_topic if apir else "joint_states"
        self._states = self.create_publisher(JointState, topic, 10)
        self._state = JointState(name=list(sim.world.joints))
        self._sensor_grid = TickGrid(SENSOR_RATE, 0)
        self._sensors = {
            topic: self.create_publisher(type(message), topic, 10)
            for topic, message in sensor_messages(sim.equipment, Time()).items()
        }
        self.get_logger().info(
            f"{sim.input.channel} commands for {', '.join(sim.input.joints)} "
            f"on {self._commands.subscription.topic_name}"
        )

    def tick(self) -> None:
        """One period: obey, step, report."""
        sim, world, state = self.simulation, self.simulation.world, self._state
        for message in self._take_commands():
            try:
                sim.receive(message)
            except MessageError as error:
                self.get_logger().warning(f"command ignored: {error}", throttle_duration_sec=1)
        sim.tick()
        while world.warnings:
            self.get_logger().warning(f"MuJoCo: {world.warnings.pop()}", throttle_duration_sec=1)
        stamp = state.header.stamp = Time(sec=sim.time // SECOND, nanosec=sim.time % SECOND)
        state.position, state.velocity, state.effort = (
            array.array("d", values.tolist())
            for values in (sim.flaws.reading(sim.time), world.velocities, world.efforts)
        )
        self._states.publish(state)
        if self._sensor_grid.advance(sim.time):
            for topic, message in sensor_messages(sim.equipment, stamp).items():
                self._sensors[topic].publish(message)
        self._clock_publisher.publish(Clock(clock=stamp))

    def _take_commands(self) -> list[Any]:
        """On a busy machine, slow time down rather than let the APIR node's outputs bunch up."""
        now, messages = self.simulation.time, self._commands.take()
        if self._command_due is not None and now >= self._command_due:
            self._command_due, give_up = None, time.monotonic() + PATIENCE
            while not messages and time.monotonic() < give_up:
                time.sleep(_POLL_PERIOD)
                messages = self._commands.take()
        if messages and self._command_period is not None:
            self._command_due = now + self._command_period
        return messages

    def loop(self, running: Callable[[], bool]) -> None:
        """Lost time is not made up: on a busy machine the other nodes are behind as well."""
        period = 1 / self.simulation.rate / self.simulation.values["speed"]
        due = time.monotonic()
        while running():
            if (early := due - time.monotonic()) > 0:
                time.sleep(min(early, 0.05))
            else:
                due = max(due + period, time.monotonic() + period / 2)
                self.tick()


def main() -> None:
    """The `sim_node` executable."""
    with ros_context() as ending:
        node = SimNode()
        try:
            with viewing(node.simulation.world, node.simulation.values["viewer"]) as show:
                node.loop(lambda: not ending.requested and show())
        except DivergedError as error:
            raise SystemExit(f"error: {error}") from None
        finally:
            node.destroy_node()


if __name__ == "__main__":
    main()
