# The simulated arm works only while the cell is clear, and can always rest before a motor overheats.
# The rates hold under the limits in arm.yaml; test/sim/test_arm.py checks them.
tick: 0.1
start: rest
signals:
  clear:
    timeout: 0.5
    source: {topic: cell/clear, type: std_msgs/msg/Bool, field: data}
resources:
  heat:                      # the hottest motor, deg C
    limit: 80
    best: 55
    error: 0.5
    source: {topic: motors/heat, type: sensor_msgs/msg/Temperature, field: temperature}
modes:
  rest:    {to: [careful], dwell: 0.5, rate: {heat: [-2, 0]}}
  # Its first moments go into braking from the speed of work, hence the high rate.
  careful: {to: [rest, work], dwell: 0.5, rate: {heat: [-2, 3]}}
  work:    {to: [careful], dwell: 1, while: [clear], else: careful, rate: {heat: [-2, 5.5]}}
goal: {modes: [rest]}
fallback: rest
