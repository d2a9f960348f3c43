# One torque-controlled joint behind a forward_command_controller with interface_name: effort.
# That controller applies its last command for ever, so always run the watchdog beside it.
/**/apir:
  ros__parameters:
    rate: 1000
    interface: effort
    command_mode: direct     # the policy was trained through APIR with these same numbers
    command_timeout: 0.05
    joints: [hinge]
    p1: 40                   # 1/s
    p2: 20                   # 1/s; a command equal to a limit settles at 78% of it
    limits:
      hinge:
        lower: -2.0          # N m
        upper: 4.0
        max_rate: 100        # N m/s
        # Sent on a timeout and at exit. Zero lets a loaded joint fall: use it only if the
        # driver compensates gravity or the joint bears no load.
        stop_value: 0.0
    output:
      topic: forward_effort_controller/commands
