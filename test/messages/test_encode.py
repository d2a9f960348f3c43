import numpy as np
import pytest

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.messages.adapters import OUTPUT_TYPES
from apir_shield_ros.messages.decode import Decoder
from apir_shield_ros.messages.encode import build_message


@pytest.mark.parametrize("message_type", OUTPUT_TYPES)
@pytest.mark.parametrize("frame", ["", "x", "base_link", "würfel"])
def test_patched_bytes_are_the_message_that_rclpy_would_build(ros_environment, message_type, frame):
    from rclpy.serialization import deserialize_message

    from apir_shield_ros.nodes.transport import message_class, new_message, output_encoder

    joints = ("angular_z", "linear_x", "linear_y")
    output = Output("out", message_type, joints, "velocity", frame, 0.004)
    encoder = output_encoder(output)
    for values, stamp in (([1.5, -2.0, 0.0], 1_800_000_000_123_456_789), ([0.0, 1e-300, 7.0], 5)):
        message = deserialize_message(
            encoder.encode(np.array(values), stamp), message_class(message_type)
        )
        assert message == build_message(new_message, output, np.array(values), stamp)
        reading = Decoder(message_type, joints, "velocity").decode(message)
        assert reading.values[np.argsort(np.arange(3)[reading.slots])].tolist() == values
    if message_type.endswith("JointTrajectory"):
        (point,) = message.points
        assert (reading.stamp, point.time_from_start.nanosec) == (None, 4_000_000)
        assert not point.velocities


@pytest.mark.parametrize("message_type", OUTPUT_TYPES)
@pytest.mark.parametrize("interface", ["position", "velocity", "effort"])
@pytest.mark.parametrize("frame", ["", "odom"])
def test_the_bytes_end_where_the_message_does(ros_environment, message_type, interface, frame):
    typesys = pytest.importorskip("rosbags.typesys")
    from apir_shield_ros.nodes.transport import output_encoder

    store = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
    output = Output("out", message_type, ("linear_x", "linear_y"), interface, frame)
    data = output_encoder(output).encode(np.ones(2), 5)
    message = store.deserialize_cdr(data, message_type)
    assert len(data) == len(store.serialize_cdr(message, message_type))
