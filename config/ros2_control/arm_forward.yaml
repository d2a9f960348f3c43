# arm.urdf, with positions forwarded straight to the hardware.
/**/controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    controller:
      type: forward_command_controller/ForwardCommandController

/**/controller:
  ros__parameters:
    joints: [shoulder, elbow, wrist]  # the message has no names: keep apir's order the same
    interface_name: position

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
    output: {topic: controller/commands, type: std_msgs/msg/Float64MultiArray}
