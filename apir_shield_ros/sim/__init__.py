"""The simulated robots and example policies, free of ROS. Only `world` needs the `sim` extra."""
