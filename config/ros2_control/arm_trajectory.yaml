# arm.urdf behind joint_trajectory_controller, which gets a stream of one-point trajectories.
/**/controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    controller:
      type: joint_trajectory_controller/JointTrajectoryController

/**/controller:
  ros__parameters:
    joints: [shoulder, elbow, wrist]
    command_interfaces: [position]
    state_interfaces: [position]
    # Start each trajectory from the last command, not from the measurement, or the stream lags.
    interpolate_from_desired_state: true
    open_loop_control: true  # the same, for Humble and early Jazzy

/**/apir:
  ros__parameters:
    rate: 100
    interface: position
    command_mode: target
    joints: [shoulder, elbow, wrist]
    max_tracking_error: 0.2
    limits:  # a little inside the URDF's
      shoulder: {lower: -0.95, upper: 0.95, max_rate: 1.5}
      elbow: {lower: -2.75, upper: -0.25, max_rate: 1.5}
      wrist: {lower: -0.45, upper: 1.45, max_rate: 2.5}
    output: {topic: controller/joint_trajectory, type: trajectory_msgs/msg/JointTrajectory}
