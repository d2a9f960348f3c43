# A Franka FR3 behind a forward_command_controller with interface_name: position.
# Ranges are franka_description's, less at least 0.02 rad; rates are half of its velocities.
# The real arm allows less speed near the ends of its ranges. Not tried on hardware.
/**/apir:
  ros__parameters:
    rate: 1000               # Hz, the arm's own control rate
    interface: position
    command_mode: target     # direct if the policy was trained through APIR
    command_timeout: 0.1     # s; after it the arm brakes and holds
    # The driver's own topic. Franka's launch file puts joint_state_publisher on joint_states.
    measurement_topic: franka/joint_states
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    p2: 20                   # a lag of 50 ms
    max_acceleration: 5      # rad/s^2; an FR3 aborts on a step in velocity
    max_tracking_error: 0.2  # rad; a blocked arm does not leap when it is freed
    limits:
      fr3_joint1: {lower: -2.72, upper: 2.72, max_rate: 1.31}
      fr3_joint2: {lower: -1.76, upper: 1.76, max_rate: 1.31}
      fr3_joint3: {lower: -2.88, upper: 2.88, max_rate: 1.31}
      fr3_joint4: {lower: -3.02, upper: -0.18, max_rate: 1.31}
      fr3_joint5: {lower: -2.78, upper: 2.78, max_rate: 2.63}
      fr3_joint6: {lower: 0.57, upper: 4.49, max_rate: 2.09}
      fr3_joint7: {lower: -2.99, upper: 2.99, max_rate: 2.63}
    output:
      topic: forward_position_controller/commands
