"""Messages to named vectors and back, for rclpy and rosbags messages alike."""
