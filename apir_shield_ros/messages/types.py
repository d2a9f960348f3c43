"""The message types that carry commands and modes."""

FLOAT64_ARRAY = "std_msgs/msg/Float64MultiArray"
FLOAT32_ARRAY = "std_msgs/msg/Float32MultiArray"
JOINT_STATE = "sensor_msgs/msg/JointState"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
STRING = "std_msgs/msg/String"
BOOL = "std_msgs/msg/Bool"
INT32 = "std_msgs/msg/Int32"
FLOAT64 = "std_msgs/msg/Float64"

REQUEST_TYPES = (FLOAT64_ARRAY, FLOAT32_ARRAY, INT32, STRING)
TWIST_TYPES = (TWIST, TWIST_STAMPED)

TWIST_AXES = ("linear_x", "linear_y", "linear_z", "angular_x", "angular_y", "angular_z")
"""The joint names that stand for a Twist's fields. ROS misreads a YAML group with a dot in it."""
