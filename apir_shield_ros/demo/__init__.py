"""`apir_shield demo`: both safety nodes between a bad policy and a simulated arm."""

from collections.abc import Sequence


def main(argv: Sequence[str] = ()) -> int:
    """Run the demo. Returns 0, or 1 if a limit was broken or nothing flowed."""
    # Not at the top: each node's process imports this package for its tether.
    from apir_shield_ros.demo.run import run

    return run(argv)
