"""Our solver beside Storm on a drone of a million states, and a decision's cost by resolution.

Storm builds its sparse model from a PRISM program and runs its graph search for probability 1.
The link is random there; since the battery drains on every tick, that gives the same safe set as
an adversary does. Ours reads, checks and solves the model. Every state's verdict is compared.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import stormpy
from _timing import median_times

from apir_shield_ros import ModeModel, ModeShield
from apir_shield_ros.shield.rules import Position

BATTERY, RANGE = 280, 150
# name: where it can go, dwell, needs the link, battery and range per tick
MODES = {
    "hover": (["survey", "dash", "return", "land"], 1, False, -1, 0),
    "survey": (["hover", "dash", "return"], 2, True, -2, 1),
    "dash": (["survey"], 3, True, -3, 3),
    "return": (["hover", "land"], 2, False, -2, -1),
    "land": (["landed"], 3, False, -1, 0),
    "landed": (["hover"], 1, False, 0, 0),
}
PLACES = [(name, left) for name, each in MODES.items() for left in range(each[1])]
"""The modes, each with the ticks of dwell that may be left."""


def document(resolution=1):
    """`resolution` makes the grid of a model checker that many times finer in each resource."""

    def rate(value):
        return value * resolution - (resolution > 1)

    modes = {}
    for name, (to, dwell, linked, battery, distance) in MODES.items():
        modes[name] = {"to": to, "dwell": dwell}
        modes[name]["rate"] = {"battery": rate(battery), "range": distance * resolution}
        if linked:
            modes[name] |= {"while": ["link"], "else": "hover"}
    modes["land"]["enter"] = [f"range <= {2 * resolution}"]
    resources = {
        "battery": {"limit": 0, "best": BATTERY * resolution},
        "range": {"limit": RANGE * resolution, "best": 0},
    }
    parts = {"signals": {"link": {}}, "resources": resources, "modes": modes}
    return {"tick": 1, "start": "landed", "goal": {"modes": ["landed"]}, **parts}


def prism():
    """With `init true`, Storm lists the states directly; any other condition goes to a solver."""

    def command(guard, name, left):
        _, _, _, battery, distance = MODES[name]
        update = f"(p'={PLACES.index((name, left))})&(b'=b+{battery})&(r'=max(r+{distance},0))"
        safe = f"b+{battery}>=0 & r+{distance}<={RANGE}"
        return f"[] {guard} & {safe} -> 0.5:{update}&(l'=0) + 0.5:{update}&(l'=1);"

    goal = len(PLACES) - 1
    lines = ["mdp", "module drone", f"p:[0..{goal}]; l:[0..1]; b:[0..{BATTERY}]; r:[0..{RANGE}];"]
    for place, (name, left) in enumerate(PLACES[:goal]):
        to, _, linked, _, _ = MODES[name]
        running = f"p={place}" + " & l=1" * linked
        lines.append(command(running, name, max(left - 1, 0)))
        if linked:
            lines.append(command(f"p={place} & l=0", "hover", 0))
        for other in () if left else to:
            guard = running + " & l=1" * MODES[other][2] + " & r<=2" * (other == "land")
            lines.append(command(guard, other, MODES[other][1] - 1))
    return "\n".join([*lines, "endmodule", "init true endinit", f'label "goal" = p={goal};'])


def storm(path, valuations):
    program = stormpy.parse_prism_program(str(path))
    (goal,) = stormpy.parse_properties('Pmax=? [F "goal"]', program)
    options = stormpy.BuilderOptions([goal.get_raw_formula()])
    options.set_build_state_valuations(valuations)
    model = stormpy.build_model(program, options=options)
    return program, model, stormpy.analysis.compute_prob01_states(model, goal)[1]


def compare(ours, program, model, safe):
    """How many states of the grid are safe. A state is safe if it is so with either link."""
    variables = {
        each.name: each.expression_variable for each in program.modules[0].integer_variables
    }
    columns = [np.array(model.state_valuations.get_int64_values(variables[n])) for n in "plbr"]
    theirs = np.zeros((len(PLACES), 2, BATTERY + 1, RANGE + 1), dtype=bool)
    chosen = np.array(list(safe))
    theirs[tuple(column[chosen] for column in columns)] = True
    theirs, mine = theirs.all(1), np.zeros_like(theirs[:, 0])
    battery, distance = ours.spec.resources
    for place, (name, left) in enumerate(PLACES):
        for need in ours.plans[Position(ours.index(name), left, 0, ())].needs:
            least, most = round(battery.value(need[0])), round(distance.value(need[1]))
            mine[place, least:, : most + 1] = True
    if (mine != theirs).any():
        raise SystemExit(f"the safe sets differ in {(mine != theirs).sum()} states")
    return mine.sum()


def decisions(resolution):
    shield = ModeShield(ModeModel(document(resolution)))
    readings = {"link": True, "battery": 200 * resolution, "range": 60 * resolution}
    requests = np.random.default_rng(0).normal(size=(10, len(MODES)))

    def run():
        for _ in range(20):
            shield.reset("hover")
            for logits in requests:
                shield.step(logits, readings)

    return run


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "drone.prism"
        path.write_text(prism())
        start = time.process_time()
        states = storm(path, False)[1].nr_states
        theirs = time.process_time() - start
        safe = compare(ModeModel(document()), *storm(path, True))
    (ours,) = median_times(lambda: ModeModel(document()), rounds=9, warm_up=1)
    print(
        f"| States | Storm {stormpy.__version__} | Ours | Ratio | Safe sets |\n" + "|---" * 5 + "|"
    )
    times = f"{theirs:.2f} s | {ours * 1e3:.0f} ms | {theirs / ours:.0f}x"
    print(f"| {states:,} | {times} | equal; {safe:,} of {states // 2:,} safe |")

    resolutions = (1, 100, 10_000)
    costs = median_times(*map(decisions, resolutions), rounds=15, warm_up=1)
    print("\n| Steps of battery | One decision | Ratio to the first |\n|---|---|---|")
    for resolution, cost in zip(resolutions, costs, strict=True):
        print(f"| {BATTERY * resolution:,} | {cost / 200 * 1e6:.0f} us | {cost / costs[0]:.2f} |")


if __name__ == "__main__":
    main()
