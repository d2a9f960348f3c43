"""Notes on limits that are likely to topple a legged robot whose policy has never met them."""

import re
from collections.abc import Iterator

import numpy as np

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.errors import listed

# The makers' usual words, and the abbreviations of ANYmal, Solo and Spot.
_LEG_JOINT = re.compile(
    r"(?<![a-z])(hip|thigh|knee|calf|shin|shank|ankle|leg|haa|hfe|kfe|hx|hy|kn)(?![a-z])"
)
_FEWEST_LEG_JOINTS = 4
_MOST_NAMED = 3
# Published policies walked with these, and fell or changed speed below them: docs/benchmarks.md.
_LOWEST = {
    "p2": (50.0, "whose lag is likely to topple a legged robot; use .inf"),
    "max_rate": (8.5, "which is likely to topple a legged robot; use the joint's rated speed"),
    "max_acceleration": (1000.0, "whose lag is likely to topple a legged robot; leave it out"),
    "max_tracking_error": (
        0.8,
        "which caps the torque and is likely to topple a legged robot; "
        "use 0.1 s at the rated speed",
    ),
}


def leg_notes(settings: Settings) -> Iterator[str]:
    """Legs are known by their joints' names. Profiles are passed over, since they may mean it."""
    words = (re.sub(r"(?=[A-Z][a-z])", "_", joint).lower() for joint in settings.joints)
    legs = np.array([bool(_LEG_JOINT.search(name)) for name in words])
    meets_them_anew = settings.apir.command_mode == "target"
    if legs.sum() < _FEWEST_LEG_JOINTS or not (settings.interface.holds and meets_them_anew):
        return
    for key, (lowest, why) in _LOWEST.items():
        values = settings.apir.p2 if key == "p2" else getattr(settings.limits, key)
        if len(low := np.flatnonzero(legs & (values < lowest))):
            names = listed([settings.joints[index] for index in low], _MOST_NAMED)
            yield f"  note: {key} is as low as {values[low].min():g} for {names}, {why}"
