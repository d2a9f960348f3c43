# A differential-drive base behind diff_drive_controller. The numbers suit a small indoor robot.
/**/apir:
  ros__parameters:
    rate: 50
    interface: velocity
    command_mode: target
    p2: .inf                  # no lag; the rates below do the smoothing
    command_timeout: 0.3      # s; after it the base slows to exactly zero
    joints: [linear_x, angular_z]
    scale_together: true      # cut both by one factor, so that the robot keeps to its curve
    limits:
      # m/s and m/s^2. It is slower in reverse, and it brakes harder than it accelerates.
      linear_x: {lower: -0.2, upper: 0.6, max_rate: 0.8, max_slowdown_rate: 2.0}
      # rad/s and rad/s^2.
      angular_z: {lower: -1.5, upper: 1.5, max_rate: 3.0, max_slowdown_rate: 5.0}
    inputs:
      policy:
        topic: cmd_vel
        type: geometry_msgs/msg/Twist   # Nav2 sends TwistStamped from Kilted on
    output:
      topic: diff_drive_controller/cmd_vel
      type: geometry_msgs/msg/TwistStamped
      frame_id: base_link
