# The simulated rover: ros2 launch apir_shield_ros sim.launch.py robot:=rover
/**/apir:
  ros__parameters:
    use_sim_time: true
    rate: 50
    interface: velocity
    command_mode: target
    p2: .inf
    command_timeout: 0.5
    joints: [linear_x, angular_z]
    limits:
      linear_x: {lower: -0.3, upper: 1.0, max_rate: 1.0, max_slowdown_rate: 2.0}
      angular_z: {lower: -2.0, upper: 2.0, max_rate: 5.0}
    modes: [docked, explore, turn, return]
    inputs:
      policy: {topic: policy/cmd_vel, type: geometry_msgs/msg/Twist, modes: [explore]}
      homing: {topic: homing/cmd_vel, type: geometry_msgs/msg/Twist, modes: [turn, return]}
    output: {topic: cmd_vel, type: geometry_msgs/msg/Twist}

/**/shield:
  ros__parameters:
    use_sim_time: true
    model: rover_modes.yaml
    assume_start: true

/**/sim:
  ros__parameters:
    model: rover.xml
    equipment: rover
    wheels: {joints: [left_wheel, right_wheel], radius: 0.1, separation: 0.4}

/**/policy:
  ros__parameters:
    policy: greedy
    mode: explore

/**/homing:
  ros__parameters:
    policy: homing
    input: homing
