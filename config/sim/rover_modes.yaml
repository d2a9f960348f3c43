# The simulated rover may explore for as long as its battery is sure to last the way back.
# The rates hold under the limits in rover.yaml; test/sim/test_rover.py checks them.
tick: 0.2
start: docked
resources:
  battery:                   # percent; it charges in any mode while the rover stands on the dock
    limit: 5
    best: 100
    error: 0.5
    source: {topic: battery, type: sensor_msgs/msg/BatteryState, field: percentage, scale: 100}
  range:                     # metres from the middle of the dock, whose radius is 0.6
    limit: 100
    best: 0.45
    error: 0.05
    source: {topic: dock/range, type: std_msgs/msg/Float64, field: data}
modes:
  docked:  {to: [explore], enter: [range <= 0.5], rate: {battery: [-2, 4], range: [-0.9, 0]}}
  explore: {to: [turn], enter: [battery >= 60], rate: {battery: [-3, 4], range: [-1.05, 1.05]}}
  # The homing controller needs this long to stop, face the dock and get up to speed.
  turn:    {to: [return], dwell: 4, rate: {battery: [-2.3, 4], range: [-1.05, 1.05]}}
  return:  {to: [docked], rate: {battery: [-1.35, 4], range: [-0.9, -0.74]}}
goal: {modes: [docked]}
fallback: turn
