# A quadruped that must always be able to lie down before its battery or a motor gives out.
# The figures are plausible assumptions, not measurements of a real robot.

tick: 0.1
start: lie

signals:
  upright:
    timeout: 0.2
    source: {topic: upright, type: std_msgs/msg/Bool}

resources:
  battery:      # percent
    limit: 10
    best: 100
    error: 1
    source: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage, scale: 100}
  heat:         # the hottest motor, deg C
    limit: 80
    best: 50
    error: 1
    source: {topic: motor_temperature, type: sensor_msgs/msg/Temperature, field: temperature}

modes:
  damping:      # after a fall. It is in no `to`, or collapsing would be the cheapest way home
    to: [lie]
    dwell: 1
    rate: {battery: [-0.004, 0], heat: [-0.15, 0]}
  lie:
    to: [getup]
    enter: [upright]
    rate: {battery: [-0.004, 0], heat: [-0.15, -0.02]}
  getup:
    to: [stand]
    dwell: 3
    enter: [battery >= 15, heat <= 70]
    while: [upright]
    else: damping
    rate: {battery: [-0.03, -0.01], heat: [0, 0.5]}
  stand:
    to: [walk, getdown]
    dwell: 0.5
    while: [upright]
    else: damping
    rate: {battery: [-0.012, -0.006], heat: [-0.03, 0.05]}
  walk:
    to: [stand, run]
    dwell: 1
    while: [upright]
    else: damping
    rate: {battery: [-0.028, -0.014], heat: [-0.02, 0.12]}
  run:
    to: [walk]
    dwell: 1
    while: [upright]
    else: damping
    rate: {battery: [-0.06, -0.03], heat: [0.1, 0.4]}
  getdown:
    to: [lie]
    dwell: 2
    while: [upright]
    else: damping
    rate: {battery: [-0.02, -0.006], heat: [0, 0.3]}

goal: {modes: [lie, damping]}
fallback: damping
