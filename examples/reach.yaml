# The one file for training and for running reach.py, which writes it back with the learned gains.
/**/apir:
  ros__parameters:
    use_sim_time: true
    rate: 200
    interface: position
    command_mode: direct     # the policy is trained through the equation
    command_timeout: 0.2
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    p1: 10                   # where learning starts
    p2: 10
    max_rate: 1.5
    max_acceleration: 12
    max_tracking_error: 0.4
    lower: -2.7
    upper: 2.7
    limits:
      joint2: {lower: -1.7, upper: 1.7}
      joint4: {lower: -3.0, upper: -0.2}
      joint6: {lower: 0.6, upper: 4.4}
    modes: [rest, careful, work]
    mode_timeout: 0.5
    profiles:
      careful: {max_rate: 0.7}
    inputs:
      policy:
        modes: [careful, work]
        offset: [0.0, 0.0, 0.0, -1.6, 0.0, 2.5, 0.0]   # an action of 0 is each joint's neutral
    output: {type: sensor_msgs/msg/JointState}

/**/shield:
  ros__parameters: {use_sim_time: true, model: ../config/sim/arm_modes.yaml, assume_start: true}

/**/sim:
  ros__parameters: {model: ../config/sim/arm.xml, equipment: arm}

/**/policy:
  ros__parameters: {policy: reach.onnx, rate: 50}
