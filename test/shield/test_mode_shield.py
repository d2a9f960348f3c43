import itertools
import math
import random

import numpy as np
import pytest
from shield_support import EXAMPLES, example

from apir_shield_ros.errors import InputError
from apir_shield_ros.shield import Analysis, ModeModel, ModeShield, ShieldBatch

DRONE, CELL, QUADRUPED = map(example, ("drone", "cell", "quadruped"))
FLYING = {"battery": 60, "range": 100, "link": True}
ARM = """
tick: 1
start: rest
resources: {heat: {limit: 80, best: 40}}
modes:
  rest: {to: [cool]}
  cool: {to: [rest, work, trap], rate: {heat: -0.5}}
  work: {to: [cool], rate: {heat: 1}}
  trap:
goal: {modes: [rest]}
"""


def edited(name, old, new):
    text = (EXAMPLES / f"{name}.yaml").read_text()
    assert old in text
    return ModeModel.parse(text.replace(old, new))


def fly(shield, request, values, kindness=0.0):
    """The decisions of a drone that flies outwards when it can, until it has landed."""
    model, values, decisions = shield.model, dict(values), []
    while not decisions or not decisions[-1].at_goal:
        decisions.append(shield.step(request, values))
        for name, (low, high) in model.spec.modes[model.index(shield.mode)].rates.items():
            outwards = name == "range" and high > 0
            worst, best = (low, high) if name == "battery" else (high, low)
            values[name] += (high if outwards else worst + (best - worst) * kindness) * model.tick
        values["range"] = max(values["range"], 0)
        assert len(decisions) < 3000
    return decisions, values


def stays(decisions):
    return [mode for mode, _ in itertools.groupby(each.mode for each in decisions)]


def test_the_examples_have_the_thresholds_worked_out_by_hand():
    drone, quadruped = Analysis(DRONE), Analysis(QUADRUPED)
    hover = [drone.threshold("hover", "battery", {"range": at}) for at in (0, 500, 1000)]
    assert hover == pytest.approx([9.1, 14.7, 20.3], abs=0.045)
    assert drone.threshold("dash", "battery", {"range": 1000}) == pytest.approx(21.5, abs=0.06)
    assert drone.threshold("land", "battery", {"range": 6}) is None
    assert quadruped.threshold("run", "battery") == pytest.approx(10.1344)
    assert quadruped.threshold("run", "heat") == pytest.approx(78.855)
    assert Analysis(CELL).latest_entry("open") == 13
    assert Analysis(edited("cell", "drops: 1", "drops: 0")).latest_entry("open") == 28.5
    with pytest.raises(InputError, match=r"within is 60 s, and the worst case takes 62\.5 s"):
        edited("cell", "drops: 1", "drops: 2")


def test_a_drop_on_a_topic_is_counted_one_tick_longer():
    model = edited("cell", "drop_max: 8", "drop_max: 8, source: {topic: a, type: a/msg/B}")
    assert Analysis(model).latest_entry("open") == 12.5


def test_the_analysis_in_words():
    drone = Analysis(DRONE)
    assert drone.requirements("land") == "battery >= 9.1 and range <= 5"
    assert ", up to battery >= 25.97 and range <= 1500" in drone.requirements("hover")
    assert Analysis(CELL).requirements("open") == "at most 13 s into the cycle"
    assert '  m3 -. "lost link" .-> m2' in drone.diagram().splitlines()
    assert [Analysis(model).warnings() for model in (DRONE, CELL, QUADRUPED)] == [[], [], []]
    arm = Analysis(ModeModel.parse(ARM))
    assert arm.requirements("trap") == "never entered"
    assert "m3 -->" not in arm.diagram()
    assert arm.warnings()[0] == "mode 'trap' can never be used"
    assert arm.warnings()[1].startswith("staying in cool, work may cost nothing")
    (warning,) = Analysis(edited("quadruped", "[stand, run]", "[stand, run, damping]")).warnings()
    assert warning.startswith("'damping' is an emergency mode and a goal, and is in 'to' of walk")


def test_each_refusal_has_a_reason():
    shield = ModeShield(DRONE, mode="hover")
    decision = shield.step("dash", {"battery": 21, "range": 998, "link": True})
    assert decision.reasons["dash"] == "dash needs battery >= 21.5 at range 1000; it is 19.0"
    assert decision.reasons["land"] == "land needs range <= 5.0; it is 1000.0"
    assert decision.reasons["landed"] == "landed cannot follow hover"
    assert (decision.causes["dash"], decision.causes["land"]) == ("resource", "guard")
    assert DRONE.rules.obstacle(shield.mission.position, 0, DRONE.index(shield.mode)) is None
    assert decision.estimates == {"battery": 19, "range": 1000}
    assert (decision.mode, decision.intervention) == ("return", 1)
    close = ModeShield(DRONE).step("takeoff", {**FLYING, "battery": 31.999})
    assert close.reasons["takeoff"] == "takeoff needs battery >= 30.000; it is 29.999"
    small = ModeModel.parse(ARM.replace("limit: 80, best: 40", "limit: 1, best: 0"))
    assert (
        "<= 0.00; it is 0.50"
        in ModeShield(small, mode="cool").step(0, {"heat": 0.5}).reasons["work"]
    )

    cell = ModeShield(CELL)
    assert cell.step("wait", {"clear": 1}).reasons["load"] == "load needs blow done first"
    assert cell.step("open", {}).reasons["open"] == "open needs clear, which is false or stale"
    cell.step("open", {"clear": True})
    assert "wait must wait 2.5 s more for open" in cell.step(0, {"clear": True}).reasons["wait"]
    decision = cell.step("open", {"clear": False})
    assert decision.reasons["open"] == "open is ruled out: open lost clear, which forces wait"
    assert decision.problems == ("clear fails more often or for longer than the model allows",)


def test_a_late_cell_is_started_and_finishes_on_time_after_the_worst_drop():
    shield, modes = ModeShield(CELL), []
    drop = None
    for tick in range(120):
        if drop is None and modes[-15:] == ["inspect"] * 15:
            drop = range(tick, tick + 16)
        decision = shield.step("wait", {"clear": tick not in (drop or ())})
        assert not decision.problems
        assert decision.at_goal == (tick == 119)
        if tick == 26:
            assert (
                decision.reasons["wait"] == "wait needs 47.5 s to the goal at worst; 47 s are left"
            )
        modes.append(decision.mode)
    assert modes.index("open") == 26
    assert shield.step("unload", {"clear": True}).allowed == ("wait", "open")


def test_a_drop_may_last_its_bound_and_is_reported_after():
    shield = ModeShield(CELL)
    problems = [bool(shield.step("wait", {"clear": False}).problems) for _ in range(18)]
    assert problems == [False] * 16 + [True] * 2


@pytest.mark.parametrize("kindness", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("request_", ["survey", "dash", "hover", [0, 0, 2, 3, 1, 0, 0]])
def test_the_way_home_does_not_chatter(request_, kindness):
    start = {"battery": 24, "range": 300, "link": True}
    decisions, end = fly(ModeShield(DRONE, mode="hover"), request_, start, kindness)
    modes = stays(decisions)
    assert modes[modes.index("return") :] == ["return", "land", "landed"]
    assert len(modes) <= 6
    assert end["battery"] >= 7
    assert not any(each.recovering or each.problems for each in decisions)


def test_it_would_chatter_without_the_latch():
    start = {"battery": 24, "range": 300, "link": True}
    decisions, _ = fly(ModeShield(DRONE, mode="hover", latch=False), "survey", start, 1)
    assert stays(decisions).count("return") > 3


def test_a_mode_that_is_sure_to_cool_lifts_the_bar_with_hysteresis():
    shield, heat, decisions = ModeShield(ModeModel.parse(ARM), mode="work"), 78, []
    for _ in range(12):
        decisions.append(shield.step("work", {"heat": heat}))
        heat += 1 if shield.mode == "work" else -0.5
    assert "".join(each.mode[0] for each in decisions) == "wwccccccwwwc"
    assert "held back" in decisions[6].reasons["work"]
    assert "cannot be forced, whatever" in decisions[6].reasons["trap"]
    assert shield.step(None, {"heat": heat}).mode == "rest"


def test_a_silent_policy_is_brought_home_directly():
    decisions, _ = fly(ModeShield(DRONE, mode="dash"), None, FLYING, 0.5)
    assert stays(decisions) == ["dash", "survey", "return", "land", "landed"]
    assert decisions[0].requested is None


@pytest.mark.parametrize("limit", ["1500", "150000"])
@pytest.mark.parametrize(("battery", "distance"), [(12, 1000), (3, 200), (60, 1600)])
def test_outside_the_winning_set_a_drone_flies_home_and_does_not_hover(battery, distance, limit):
    model = DRONE if limit == "1500" else ModeModel.parse(WIDE_DRONE)
    start = {"battery": battery, "range": distance, "link": True}
    decisions, _ = fly(ModeShield(model, mode="hover"), "hover", start)
    assert decisions[0].recovering
    assert stays(decisions) == ["return", "land", "landed"]


# Here a metre is worth so little that a plain sum of shortfalls would prefer to hover.
WIDE_DRONE = """
tick: 2
start: landed
signals: {link: }
resources: {battery: {limit: 7, best: 20}, range: {limit: 150000, best: 0}}
modes:
  landed: {to: [hover]}
  hover: {to: [return, land], rate: {battery: -0.07}}
  return: {to: [hover, land], rate: {battery: -0.09, range: -8}}
  land: {to: [landed], dwell: 30, enter: [range <= 5], rate: {battery: -0.07}}
goal: {modes: [landed]}
"""


def test_the_fallback_is_the_last_resort_and_waits_for_the_dwell():
    text = ARM.replace("trap:", "trap: {dwell: 2}")
    shield = ModeShield(ModeModel.parse(text + "fallback: cool"), mode="trap")
    decisions = [shield.step("trap", {"heat": 50}) for _ in range(3)]
    assert [(each.mode, each.recovering) for each in decisions] == [
        ("trap", True),
        ("trap", True),
        ("cool", True),
    ]
    assert ModeShield(ModeModel.parse(ARM), mode="trap").step(None, {"heat": 50}).mode == "trap"


def test_a_takeover_assumes_no_dwell_and_no_task():
    shield = ModeShield(CELL, mode="close")
    modes = [shield.step(None, {"clear": True}).mode for _ in range(7)]
    assert modes == ["close"] * 6 + ["open"]


def test_nothing_moves_before_the_first_readings():
    shield = ModeShield(DRONE)
    decision = shield.step("takeoff", {"battery": math.nan, "range": 0, "link": True})
    assert (decision.mode, decision.ready, decision.allowed) == ("landed", False, ("landed",))
    assert decision.reasons["takeoff"] == "takeoff must wait for a first reading of battery"
    assert shield.step("takeoff", {"battery": 90}).mode == "takeoff"


def test_a_silent_resource_drains_at_its_worst_rate_and_a_silent_signal_fails():
    shield = ModeShield(DRONE, mode="survey")
    shield.step("survey", FLYING)
    decisions = [shield.step("survey", {"battery": math.nan, "link": None}) for _ in range(3)]
    assert [each.mode for each in decisions] == ["survey", "survey", "hover"]
    assert decisions[-1].estimates == {"battery": 57.88, "range": 111}
    assert "battery is stale, and drains at its worst rate" in decisions[-1].problems
    assert shield.step("hover", ticks=10).estimates["battery"] == 57.53


def test_a_stall_in_the_middle_of_a_drop_serves_no_dwell_that_cannot_be_planned_for():
    model = ModeModel.parse("""
tick: 1
start: wait
signals: {clear: {drops: 2, drop_max: 3}}
modes:
  wait: {to: [open]}
  open: {to: [unload]}
  unload: {to: [wait], while: [clear], else: pause}
  pause: {to: [wait], dwell: 4}
goal: {modes: [wait], done: [open]}
""")
    shield = ModeShield(model)
    for request, clear in (("open", True), ("unload", True), ("unload", False)):
        shield.step(request, {"clear": clear})
    assert shield.step("wait", {"clear": False}, ticks=3).mode == "pause"


def test_bad_news_is_believed_at_once_and_good_news_once_it_persists():
    shield = ModeShield(DRONE, mode="hover")

    def battery(value):
        return shield.step("hover", {"battery": value, "range": 0, "link": True})

    battery(60)
    assert battery(90).estimates["battery"] == 57.965
    assert not battery(60).problems
    glitch = battery(0)
    assert (glitch.estimates["battery"], glitch.recovering) == (-2, True)
    assert "worse than the model" in glitch.problems[0]
    lows = [battery(value).estimates["battery"] for value in (60, 95, 70)]
    assert lows == [-2.035, -2.07, 57.93]


def test_a_motor_cooler_than_best_is_no_contradiction():
    shield = ModeShield(QUADRUPED, mode="run")
    for tick in range(50):
        readings = {"battery": 90 - tick * 0.004, "heat": 20 + tick * 0.02, "upright": True}
        decision = shield.step("run", readings)
        assert (decision.estimates["heat"], decision.problems) == (50, ())


def test_sampling_is_seeded_and_follows_q():
    def draws(seed):
        shield, modes = ModeShield(DRONE, beta=0, selection="sample", seed=seed), []
        for _ in range(300):
            shield.reset()
            modes.append(shield.step(np.log([1, 3, 9, 9, 9, 9, 9]), FLYING).mode)
        return modes

    assert draws(1) == draws(1) != draws(2)
    assert draws(1).count("takeoff") == pytest.approx(225, abs=25)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("dsah", {}), "did you mean 'dash'"),
        ((7, {}), "mode 7 is not from 0 to 6"),
        (([0] * 6, {}), "6 values for 7 modes"),
        (([math.inf] * 7, {}), "NaN or \\+inf"),
        (({}, {}), "a name, an index or logits"),
        (("hover", {"link": False, "batery": 1}), "did you mean 'battery'"),
        (("hover", {"link": "false"}), "link must be a number or a boolean"),
        (("hover", {"link": False, "range": [1, 2]}), "range must be a number"),
        (("hover", {}, 0), "ticks must be"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(arguments, message):
    shield = ModeShield(DRONE, mode="survey")
    shield.step("survey", FLYING)
    with pytest.raises(InputError, match=message):
        shield.step(*arguments)
    assert shield.step("survey").estimates == {"battery": 57.96, "range": 105}
    assert shield.mode == "survey"


def test_a_batch_agrees_with_single_shields_and_resets_by_mask():
    rng, batch = random.Random(0), ShieldBatch(CELL, 3)
    singles = [ModeShield(CELL) for _ in range(3)]
    for tick in range(150):
        if tick == 70:
            batch.reset([False, True, False])
            singles[1].reset()
        clear = [rng.random() > 0.02 for _ in singles]
        allowed = batch.observe({"clear": clear})
        assert (batch.observe({"clear": False}) == allowed).all()
        decisions = [
            s.step(rng.randrange(8), {"clear": c}) for s, c in zip(singles, clear, strict=True)
        ]
        assert (allowed == [each.mask for each in decisions]).all()
        assert list(batch.recovering) == [each.recovering for each in decisions]
        batch.commit([CELL.index(each.mode) for each in decisions])
        assert list(batch.at_goal) == [each.at_goal for each in decisions]
        assert (batch.features()[:, :8].argmax(1) == batch.modes).all()


def test_misuse_is_refused():
    batch = ShieldBatch(DRONE, 2)
    assert not batch.features()[:, -2:].any()
    with pytest.raises(InputError, match="observe must come before"):
        batch.commit(0)
    with pytest.raises(InputError, match="one for each of 2"):
        batch.observe({"battery": [1, 2, 3]})
    batch.observe({**FLYING, "battery": [55.5, 20]})
    assert batch.features()[0, -2] == 0.5
    with pytest.raises(InputError, match="environment 1: mode 1 is not in"):
        batch.commit(1)
    assert list(batch.modes) == [0, 0]
    with pytest.raises(InputError, match="did you mean 'sample'"):
        ModeShield(DRONE, selection="samples")


@pytest.mark.parametrize("ticks", [2, 5])
def test_a_late_tick_counts_towards_the_dwell_and_the_deadline_like_single_ones(ticks):
    late, punctual = (ModeShield(example("cell")) for _ in range(2))
    for shield, steps in ((late, [1, ticks]), (punctual, [1] * (1 + ticks))):
        for step in steps:
            shield.step("open", {"clear": True}, ticks=step)
    assert late.mission.clock == punctual.mission.clock == 1 + ticks
    assert late.mission.position == punctual.mission.position
