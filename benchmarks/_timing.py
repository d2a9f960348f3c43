"""Times rivals in turns, so that a change in the machine's load meets them alike."""

import statistics
import time


def median_times(*rivals, rounds=60, warm_up=5):
    """Each function's median CPU time in seconds."""
    times = [[] for _ in rivals]
    for _ in range(warm_up + rounds):
        for rival, own in zip(rivals, times, strict=True):
            start = time.process_time()
            rival()
            own.append(time.process_time() - start)
    return [statistics.median(own[warm_up:]) for own in times]
