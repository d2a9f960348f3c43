# The simulated arm: ros2 launch apir_shield_ros sim.launch.py
/**/apir:
  ros__parameters:
    use_sim_time: true
    rate: 200
    interface: position
    command_mode: target
    command_timeout: 0.2
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    max_acceleration: 12     # rad/s^2
    max_tracking_error: 0.4  # rad; the servos trail by about 0.12 at full speed
    limits:                  # an FR3's ranges, less at least 0.02 rad
      joint1: {lower: -2.72, upper: 2.72, max_rate: 2.0}
      joint2: {lower: -1.76, upper: 1.76, max_rate: 2.0}
      joint3: {lower: -2.88, upper: 2.88, max_rate: 2.0}
      joint4: {lower: -3.02, upper: -0.18, max_rate: 2.0}
      joint5: {lower: -2.78, upper: 2.78, max_rate: 3.0}
      joint6: {lower: 0.57, upper: 4.49, max_rate: 3.0}
      joint7: {lower: -2.99, upper: 2.99, max_rate: 3.0}
    modes: [rest, careful, work]
    mode_timeout: 0.5
    profiles:
      careful:               # slow, and away from the cell's door
        max_rate: 0.7
        joint1: {lower: -1.5, upper: 1.5}
        joint2: {upper: 1.0}
      rest:
        max_rate: 0.7
    inputs:
      policy:
        modes: [careful, work]   # at rest nobody is obeyed, so the arm holds still
    output:
      type: sensor_msgs/msg/JointState

/**/shield:
  ros__parameters:
    use_sim_time: true
    model: arm_modes.yaml
    assume_start: true

/**/sim:
  ros__parameters:
    model: arm.xml
    equipment: arm

/**/policy:
  ros__parameters:
    policy: sweep
    mode: work
