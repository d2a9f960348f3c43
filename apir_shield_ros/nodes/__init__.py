"""Thin rclpy shells around the ROS-free code."""
