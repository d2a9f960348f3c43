# base.urdf, with wheel velocities forwarded straight to the hardware. This controller has no
# timeout: if the APIR node is killed, only the watchdog stops the wheels.
/**/controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    controller:
      type: forward_command_controller/ForwardCommandController

/**/controller:
  ros__parameters:
    joints: [left_wheel, right_wheel]  # the message has no names: keep apir's order the same
    interface_name: velocity

/**/apir:
  ros__parameters:
    rate: 100
    interface: velocity
    command_mode: target
    joints: [left_wheel, right_wheel]
    limits:  # rad/s, and rad/s^2 for max_rate
      left_wheel: {lower: -4.0, upper: 10.0, max_rate: 20.0}
      right_wheel: {lower: -4.0, upper: 10.0, max_rate: 20.0}
    output: {topic: controller/commands, type: std_msgs/msg/Float64MultiArray}
