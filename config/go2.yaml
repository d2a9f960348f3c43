# A Unitree Go2 whose driver runs a PD loop on position targets, under a policy trained in
# legged_gym. Ranges, velocities and the standing pose are from unitree_rl_gym. Not tried on hardware.
/**/apir:
  ros__parameters:
    rate: 500
    interface: position
    command_mode: target     # the policy was not trained through APIR
    p2: .inf                 # nor with any lag, and a gait is sensitive to one
    command_timeout: 0.1     # five missed steps of a 50 Hz policy
    # The robot's order.
    joints: [
      FR_hip_joint, FR_thigh_joint, FR_calf_joint,
      FL_hip_joint, FL_thigh_joint, FL_calf_joint,
      RR_hip_joint, RR_thigh_joint, RR_calf_joint,
      RL_hip_joint, RL_thigh_joint, RL_calf_joint,
    ]
    # Such a policy makes torque by aiming far from the measured pose, so this must stay wide.
    max_tracking_error: 1.5
    start_tolerance: 0.15    # rad; a leg that is folded on the ground may rest past its range
    # It may also aim past a joint's end on purpose. Replay a bag to see how much is being cut,
    # and widen that joint's limits here if the policy needs it.
    limits:
      FR_hip_joint: {lower: -1.04, upper: 1.04, max_rate: 30}
      FR_thigh_joint: {lower: -1.57, upper: 3.49, max_rate: 30}
      FR_calf_joint: {lower: -2.72, upper: -0.84, max_rate: 20}
      FL_hip_joint: {lower: -1.04, upper: 1.04, max_rate: 30}
      FL_thigh_joint: {lower: -1.57, upper: 3.49, max_rate: 30}
      FL_calf_joint: {lower: -2.72, upper: -0.84, max_rate: 20}
      RR_hip_joint: {lower: -1.04, upper: 1.04, max_rate: 30}
      RR_thigh_joint: {lower: -0.52, upper: 4.53, max_rate: 30}
      RR_calf_joint: {lower: -2.72, upper: -0.84, max_rate: 20}
      RL_hip_joint: {lower: -1.04, upper: 1.04, max_rate: 30}
      RL_thigh_joint: {lower: -0.52, upper: 4.53, max_rate: 30}
      RL_calf_joint: {lower: -2.72, upper: -0.84, max_rate: 20}
    inputs:
      policy:
        topic: policy/command
        # The policy's order.
        joints: [
          FL_hip_joint, FL_thigh_joint, FL_calf_joint,
          FR_hip_joint, FR_thigh_joint, FR_calf_joint,
          RL_hip_joint, RL_thigh_joint, RL_calf_joint,
          RR_hip_joint, RR_thigh_joint, RR_calf_joint,
        ]
        scale: 0.25          # its action_scale
        # Its default pose, in its order. ROS refuses a list that mixes 1 and 1.0.
        offset: [
          0.1, 0.8, -1.5,
          -0.1, 0.8, -1.5,
          0.1, 1.0, -1.5,
          -0.1, 1.0, -1.5,
        ]
