# A robot that tends a machine, and must finish each part within a minute.
# The figures are plausible assumptions, not measurements of a real cell.
# To run it in the node, give the signal a source, as drone.yaml does.

tick: 0.5
start: wait

signals:
  # Somebody may step into the cell once in a cycle, for up to 8 s. The task at hand is then lost.
  clear: {timeout: 0.1, drops: 1, drop_max: 8}

# A task is done once its dwell is served. Deburring is optional, and allowed while time remains.
modes:
  wait:    {to: all}
  open:    {to: all, dwell: 3, while: [clear], else: wait}
  unload:  {to: all, dwell: 6, after: [open], while: [clear], else: wait}
  blow:    {to: all, dwell: 4, after: [unload], while: [clear], else: wait}
  load:    {to: all, dwell: 7, after: [blow], while: [clear], else: wait}
  close:   {to: all, dwell: 3, after: [load], while: [clear], else: wait}
  inspect: {to: all, dwell: 8, after: [unload], while: [clear], else: wait}
  deburr:  {to: all, dwell: 10, after: [unload], while: [clear], else: wait}

goal: {modes: [wait], done: [close, inspect], within: 60}
fallback: wait
