"""Random mode models, a brute-force solver that shares no code with ours, and an adversary."""

import functools
import itertools
import math
from pathlib import Path

from apir_shield_ros.shield import ModeModel, ModeShield

EXAMPLES = Path(__file__).resolve().parent.parent / "config" / "modes"


def example(name):
    return ModeModel.load(EXAMPLES / f"{name}.yaml")


def random_document(rng):
    """Whole numbers and a tick of 1 s, so that every state can be listed."""
    names = [f"m{i}" for i in range(rng.randint(2, 4))]

    def some(items, chance):
        return [item for item in items if rng.random() < chance]

    signals = {
        name: {key: rng.randint(1, 2) for key in some(["drops", "drop_max"], 0.7)}
        for name in some(["s", "t"], 0.45)
    }
    resources = {}
    for name in some(["x", "y", "z"], 0.5):
        low, high = 1, rng.randint(3, 5)
        limit, best = rng.choice([(low, high), (high, low)])
        resources[name] = {"limit": limit, "best": best}
    modes = {}
    for place, name in enumerate(names):
        mode = modes[name] = {"to": some(names, 0.7), "dwell": rng.choice([0, 0, 1, 2, 3])}
        mode["enter"], mode["rate"] = some(signals, 0.15), {}
        for key, resource in resources.items():
            sign = 1 if resource["best"] > resource["limit"] else -1
            worst = rng.choice([-2, -1, -1, 0, 0, 1, 2])
            mode["rate"][key] = sorted([sign * worst, sign * (worst + rng.randint(0, 2))])
            if rng.random() < 0.2:
                mode["enter"].append(f"{key} {'>=' if sign > 0 else '<='} {rng.randint(1, 3)}")
        if place and (during := some(signals, 0.5)):
            mode["while"], mode["else"] = during, rng.choice(names[: min(place, 2)])
        if place > 1:
            mode["after"] = some(names[1:place], 0.4)
    goal = {"modes": some(names, 0.3) or names[:1], "done": some(names, 0.25)}
    if rng.random() < 0.4:
        goal["within"] = rng.randint(3, 7)
    parts = {"signals": signals, "resources": resources, "modes": modes, "goal": goal}
    return {"tick": 1, "start": rng.choice(names), **parts}


def _holds(condition, facts):
    name, *comparison = condition.split()
    if not comparison:
        return facts[name]
    sign, bound = comparison
    return facts[name] >= int(bound) if sign == ">=" else facts[name] <= int(bound)


class BruteForce:
    """Lists every state (mode, ticks served, done, drops, clock, values) that can be reached."""

    def __init__(self, document):
        self.__dict__.update(document)
        self.fresh = ((0, 0),) * len(self.signals)
        self._verdicts = {}
        self._values_after = functools.cache(self._values_after)

    def first(self, mode, values):
        return mode, 0, frozenset(), self.fresh, 0, tuple(values)

    def met(self, state):
        return state[0] in self.goal["modes"] and set(self.goal["done"]) <= state[2]

    def worlds(self, state):
        """The signals that the world may set, each with the drop counters that follow."""
        for values in itertools.product([True, False], repeat=len(self.signals)):
            drops = []
            for up, (count, run), bounds in zip(
                values, state[3], self.signals.values(), strict=True
            ):
                count, run = (count, 0) if up else (count + (run == 0), run + 1)
                if count > bounds.get("drops", math.inf) or run > bounds.get("drop_max", math.inf):
                    break
                drops.append((count * ("drops" in bounds), run if "drop_max" in bounds else not up))
            else:
                yield dict(zip(self.signals, values, strict=True)), tuple(drops)

    def legal(self, state, signals):
        name, served, done, _, _, values = state
        forced = name
        while not all(signals[each] for each in self.modes[forced].get("while", ())):
            forced = self.modes[forced]["else"]
        if forced != name or served < self.modes[name]["dwell"]:
            return {forced}
        facts = {**signals, **dict(zip(self.resources, values, strict=True))}
        return {name} | {
            other
            for other in self.modes[name]["to"]
            for mode in [self.modes[other]]
            if all(_holds(each, facts) for each in mode["enter"] + mode.get("while", []))
            and set(mode.get("after", ())) <= (set() if self.met(state) else done)
        }

    def outcomes(self, state, drops, name):
        """The states after a tick in `name`, one for each end of each rate."""
        previous, served, done, _, clock, values = state
        mode = self.modes[name]
        if self.met(state):
            clock, done = 0, done if name == previous else frozenset()
        served = served + 1 if name == previous else 1
        if served >= mode["dwell"] and set(mode.get("after", ())) <= done:
            done = done | {name}
        clock += "within" in self.goal
        if self.met((name, 0, done)):
            drops = self.fresh
        served = min(served, mode["dwell"])
        return [
            (name, served, done, drops, clock, each) for each in self._values_after(values, name)
        ]

    def _values_after(self, values, name):
        mode = self.modes[name]
        ends = [
            {(min if r["best"] > r["limit"] else max)(value + rate, r["best"]) for rate in rates}
            for value, r, rates in zip(
                values, self.resources.values(), mode["rate"].values(), strict=True
            )
        ]
        return list(itertools.product(*ends))

    def lost(self, state):
        pairs = zip(state[5], self.resources.values(), strict=True)
        crossed = any((value - r["limit"]) * (r["best"] - r["limit"]) < 0 for value, r in pairs)
        return crossed or state[4] > self.goal.get("within", math.inf)

    def wins(self, root):
        graph, pending = {}, [root]
        while pending:
            state = pending.pop()
            if state in graph or state in self._verdicts:
                continue
            if self.lost(state) or self.met(state):
                self._verdicts[state] = not self.lost(state)
                continue
            graph[state] = [
                [self.outcomes(state, drops, name) for name in self.legal(state, signals)]
                for signals, drops in self.worlds(state)
            ]
            pending += [after for moves in graph[state] for move in moves for after in move]
        known = self._verdicts.get
        size = None
        while size != len(graph):
            size = len(graph)
            for state, worlds in reversed(list(graph.items())):
                if all(any(all(map(known, move)) for move in moves) for moves in worlds):
                    self._verdicts[state] = True
                    del graph[state]
        self._verdicts.update(dict.fromkeys(graph, False))
        return self._verdicts[root]

    def allowed(self, state, signals, drops):
        return {
            name
            for name in self.legal(state, signals)
            if (self.met(state) and name == state[0])
            or all(map(self.wins, self.outcomes(state, drops, name)))
        }


class Adversary:
    """Picks requests, drain, noise and drops within the model, and keeps the true values.

    It clings to one request and one extreme for long stretches, which is what finds the edges.
    """

    def __init__(self, model, rng, **options):
        self.model, self.rng, self.options = model, rng, options
        self.cycles = self.violations = self.stuck = self.refusals = 0
        self.closest = math.inf
        """The least share of a resource's span, or of the deadline, that was left."""
        self.restart()

    def restart(self):
        spec, rng = self.model.spec, self.rng
        self.shield = ModeShield(self.model, **self.options)
        self.values = {
            r.name: r.best + (r.limit - r.best) * rng.uniform(0, 0.75) ** 0.5 * 0.8
            for r in spec.resources
        }
        self.drops = {signal.name: (0, 0) for signal in spec.signals}
        self.ticks = self.resting = 0
        self._change_habits()

    def _change_habits(self):
        rng, modes = self.rng, self.model.modes
        self.request = rng.choice([*modes, *modes, None, [rng.gauss(0, 3) for _ in modes]])
        self.harshness, self.flattery = (rng.choice([1, 1, 1, 0, rng.random()]) for _ in "ab")
        self.failing = rng.choice([0, 0, 0, 0.02, 0.9])

    def play(self, ticks):
        spec, rng = self.model.spec, self.rng
        for _ in range(ticks):
            if rng.random() < 0.01:
                self._change_habits()
            decision = self.shield.step(self.request, self._readings())
            self.stuck += decision.recovering
            self.refusals += decision.intervention > 0.5
            mode = spec.modes[self.model.index(decision.mode)]
            self.resting = self.resting + 1 if decision.at_goal else 0
            self.ticks += 1
            shares = [1 - self.ticks * spec.tick / spec.within] if spec.within else []
            for r in spec.resources:
                kind, harsh = sorted(mode.rates.get(r.name, (0, 0)), reverse=r.best > r.limit)
                self.values[r.name] += (kind + (harsh - kind) * self.harshness) * spec.tick
                shares.append((self.values[r.name] - r.limit) / (r.best - r.limit))
                if shares[-1] > 1:
                    self.values[r.name] = r.best
            if self.resting < 2 and self.ticks > 1:
                self.closest = min(self.closest, *shares)
                self.violations += min(shares) < -1e-9
                self.cycles += self.resting
            if self.resting:
                self.ticks, self.drops = 0, dict.fromkeys(self.drops, (0, 0))
            if self.resting > 20:
                self.restart()

    def _readings(self):
        spec, rng, readings = self.model.spec, self.rng, {}
        for r in spec.resources:
            noise = math.copysign(r.error, r.best - r.limit) * (2 * self.flattery - 1)
            readings[r.name] = math.nan if rng.random() < 0.05 else self.values[r.name] + noise
        for signal in spec.signals:
            count, run = self.drops[signal.name]
            down = rng.random() < (max(self.failing, 0.9) if run else self.failing)
            if run:
                down &= (run + 1) * spec.tick <= (signal.drop_max or math.inf)
            else:
                down &= signal.drops is None or count < signal.drops
            self.drops[signal.name] = (count + (not run), run + 1) if down else (count, 0)
            readings[signal.name] = not down
        return readings
