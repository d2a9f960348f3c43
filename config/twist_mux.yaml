# A base that a joystick can take over. twist_mux chooses the source, and the APIR node comes after
# it, so that every change of source is a ramp. Give this file to both:
#   ros2 run twist_mux twist_mux --ros-args --params-file twist_mux.yaml
#   ros2 launch apir_shield_ros hardware.launch.py params_file:=twist_mux.yaml
/**/twist_mux:
  ros__parameters:
    use_stamped: false        # for releases that have the choice; it must agree with the input below
    topics:
      policy: {topic: policy/cmd_vel, timeout: 0.25, priority: 10}
      joystick: {topic: joystick/cmd_vel, timeout: 0.25, priority: 100}

/**/apir:
  ros__parameters:
    rate: 50
    interface: velocity
    command_mode: target
    p2: .inf
    command_timeout: 0.15     # s; below twist_mux's, so a released joystick is not obeyed for long
    joints: [linear_x, angular_z]
    scale_together: true
    limits:
      linear_x: {lower: -0.2, upper: 0.6, max_rate: 0.8, max_slowdown_rate: 2.0}
      angular_z: {lower: -1.5, upper: 1.5, max_rate: 3.0, max_slowdown_rate: 5.0}
    inputs:
      mux:
        topic: cmd_vel_out    # twist_mux's output
        type: geometry_msgs/msg/Twist
    output:
      topic: diff_drive_controller/cmd_vel
      type: geometry_msgs/msg/TwistStamped
      frame_id: base_link
