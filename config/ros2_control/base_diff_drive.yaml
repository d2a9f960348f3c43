# base.urdf behind diff_drive_controller, which takes TwistStamped.
/**/controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    controller:
      type: diff_drive_controller/DiffDriveController

/**/controller:
  ros__parameters:
    left_wheel_names: [left_wheel]
    right_wheel_names: [right_wheel]
    wheel_separation: 0.4
    wheel_radius: 0.1
    cmd_vel_timeout: 0.5

/**/apir:
  ros__parameters:
    rate: 100
    interface: velocity
    command_mode: target
    joints: [linear_x, angular_z]
    limits:  # m/s and rad/s; max_rate is the acceleration
      linear_x: {lower: -0.3, upper: 0.8, max_rate: 1.5}
      angular_z: {lower: -1.5, upper: 1.5, max_rate: 4.0}
    inputs:
      policy: {topic: policy/command, type: geometry_msgs/msg/Twist}
    output: {topic: controller/cmd_vel, type: geometry_msgs/msg/TwistStamped}
