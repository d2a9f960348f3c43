# A survey drone that must always be able to land on its pad.
# The figures are plausible assumptions. Measure your own robot's before you fly with this file.
# `apir_shield check drone.yaml` shows the thresholds that follow from them.

tick: 0.5       # s between decisions
start: landed

signals:
  link:         # may fail at any time and for ever, so the way home cannot depend on it
    timeout: 1
    source: {topic: link, type: std_msgs/msg/Bool}

resources:
  battery:      # percent; BatteryState reports 0 to 1
    limit: 7
    best: 100
    error: 2
    source: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage, scale: 100}
  range:        # metres from the pad
    limit: 1500
    best: 0
    error: 2
    source: {topic: range, type: std_msgs/msg/Float64}

# A policy's logits are in this order. Rates are [lowest, highest] per second.
modes:
  landed:
    to: [takeoff]
    rate: {battery: [-0.002, 0]}
  takeoff:
    to: [hover]
    dwell: 12
    enter: [link, battery >= 30]
    rate: {battery: [-0.09, -0.06]}
  hover:
    to: [survey, dash, return, land]
    rate: {battery: [-0.07, -0.05]}
  survey:
    to: [hover, dash, return]
    dwell: 2
    while: [link]
    else: hover
    rate: {battery: [-0.08, -0.05], range: [-6, 6]}
  dash:
    to: [survey]
    dwell: 3
    while: [link]
    else: hover
    rate: {battery: [-0.12, -0.08], range: [-15, 15]}
  return:       # the autopilot flies home at 8 m/s or more, whatever the wind
    to: [hover, land]
    dwell: 2
    rate: {battery: [-0.09, -0.06], range: [-12, -8]}
  land:
    to: [landed]
    dwell: 30
    enter: [range <= 5]
    rate: {battery: [-0.07, -0.04]}

goal: {modes: [landed]}
fallback: hover
