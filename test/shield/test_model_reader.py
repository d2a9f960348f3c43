import random
import re

import pytest
from shield_support import EXAMPLES

from apir_shield_ros.errors import ModelError
from apir_shield_ros.shield import Analysis, ModeModel, ModeShield, solver

BASE = """\
tick: 1
start: home
signals: {link: {timeout: 2}}
resources: {fuel: {limit: 0, best: 10}}
modes:
  home: {to: [out]}
  out: {to: [back], dwell: 2, while: [link], else: back, rate: {fuel: [-2, -1]}}
  back: {to: [home], enter: [fuel >= 1]}
goal: {modes: [home]}
"""
BOMB = "[&a0 [x, x]" + "".join(f", &a{i + 1} [*a{i}, *a{i}]" for i in range(60)) + "]"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("to: [back]", "to: [bakc]", "modes.out.to: unknown mode 'bakc'; did you mean 'back'?"),
        ("dwell", "dwel", "modes.out: unknown key 'dwel'; did you mean 'dwell'?"),
        (", else: back", "", "modes.out: 'while' needs 'else'"),
        ("while: [link], ", "", "modes.out: 'else' needs 'while'"),
        ("else: back", "else: out", "modes.out.else forms a loop: out -> out"),
        ("[fuel >= 1]", "[], after: [back]", "modes.back.after forms a loop"),
        ("[fuel >= 1]", "[], after: [out]", "modes.out.else: 'back' has an 'after'"),
        (">= 1", "<= 1", "modes.back.enter: 'fuel <= 1' is in the wrong direction"),
        (">= 1", "> 10", "'fuel > 10' can never hold"),
        (">= 1", "== 1", "a guard in modes.back.enter must be like 'battery >= 30'"),
        ("[-2, -1]", "[-1, -2]", "modes.out.rate.fuel is [-1, -2], but the lower rate"),
        ("[-2, -1]", "[-0,2, -0,1]", "must be [LOW, HIGH]; it is a list of 4"),
        ("tick: 1\n", "", "the model: 'tick' is required"),
        ("tick: 1", "tick: .nan", "tick must be a number from 0.001 to 3600; it is '.nan'"),
        ("tick: 1", "tick: {a: 1}", "it is a mapping"),
        ("tick: 1", "tick: 1\ntick: 2", "line 2: 'tick' appears twice"),
        ("tick: 1", "[a]: 1", "line 1: a key must be a name"),
        ("tick: 1", "tick: " + "[" * 5000, "past the limit of 12 levels"),
        ("tick: 1", "tick: " + BOMB, "it is a list of 61"),
        ("[back]", BOMB, "an item of modes.out.to must be text"),
        ("tick: 1", "tick: &a [*a]", "not valid YAML"),
        ("tick: 1", 'tick: "\\UFFFFFFFF"', "not valid YAML"),
        ("  home: {", "\thome: {", "use spaces"),
        ("best: 10", "best: 0", "resources.fuel: limit and best must differ"),
        ("timeout: 2", "drops: 1.5", "signals.link.drops must be a whole number"),
        ("timeout: 2", "source: {topic: a, type: b, scale: 0}", "scale must not be 0"),
        ("{link: {timeout: 2}}", "[link]", "signals must be a mapping"),
        ("{link: {", "{fuel: {", "'fuel' is both a signal and a resource"),
        ("{link: {", "{a b: {", "a name in signals must be up to 64 letters"),
        ("{link: {", "{" + "".join(f"s{i}: ," for i in range(16)) + "link: {", "17 signals"),
        ("  home: {", "  all:\n  home: {", "'all' cannot be a mode's name"),
        ("modes: [home]", "modes: []", "goal.modes must name at least one mode"),
        ("tick: 1", "tick: 1\ndistance: far", "distance must be hops or"),
        ("tick: 1", "tick: 1\ndistance: {out: {back: -1}}", "distance.out.back must be a number"),
        ("to: [home], ", "", "after leaving 'home': no route through 'to' leads to home"),
        ("goal: {", "  spare:\ngoal: {done: [spare], ", "leads to 'spare' of goal.done"),
        ("{to: [out]}", "{to: [out], enter: [link]}", "signal 'link', needed by home, out, may"),
        (
            "to: [home], enter: [fuel >= 1]}\ngoal: {",
            "}\ngoal: {done: [out], ",
            "leads to home once out is done",
        ),
        ("dwell: 2", "dwell: 6", "resource 'fuel' passes its limit of 0 or misses a guard"),
        ("{to: [out]}", "{to: [out], enter: [link], rate: {fuel: -20}}", "together: link, fuel"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_model_gets_an_error_that_names_the_cause(old, new, message):
    assert old in BASE
    with pytest.raises(ModelError, match=re.escape(message)):
        ModeModel.parse(BASE.replace(old, new))


def test_the_search_for_a_cause_keeps_to_the_size_limit(monkeypatch):
    monkeypatch.setattr(solver, "MAX_STEPS", 250)
    with pytest.raises(ModelError, match="cannot be forced"):
        ModeModel.parse(BASE.replace("dwell: 2", "dwell: 6"))


def test_a_file_as_people_save_and_type_it(tmp_path):
    typed = BASE.replace("home", "off").replace("out", "on").replace("timeon", "timeout")
    typed = typed.replace("tick: 1", "tick: 1e0").replace("[back]", "back").replace(" >= ", ">=")
    path = tmp_path / "modes.yaml"
    path.write_bytes(b"\xef\xbb\xbf" + typed.replace("\n", "\r\n").encode())
    model, clean = ModeModel.load(path), ModeModel.parse(BASE)
    assert model.modes == ("off", "on", "back")
    assert Analysis(model).requirements("on") == Analysis(clean).requirements("out") == "fuel >= 5"
    with pytest.raises(ModelError, match=r"none\.yaml: cannot be read"):
        ModeModel.load(tmp_path / "none.yaml")
    path.write_text("")
    with pytest.raises(ModelError, match=r"modes\.yaml: the model: 'tick' is required"):
        ModeModel.load(path)


def test_stated_distances_replace_hops_and_never_change_what_is_allowed():
    model = ModeModel.parse(BASE + "distance: {back: {home: 0.5}}")
    assert model.distance.tolist() == [[0, 2, 1], [1, 0, 2], [0.5, 1, 0]]
    readings = {"fuel": 9, "link": True}
    near, hops = (ModeShield(m).step("back", readings) for m in (model, ModeModel.parse(BASE)))
    assert (near.mode, hops.mode, near.allowed) == ("home", "out", hops.allowed)


def test_damaged_files_get_only_clear_errors(monkeypatch):
    monkeypatch.setattr(solver, "MAX_STEPS", 5000)
    rng, loaded = random.Random(0), 0
    junk = [*"[]{}:,&*!|>#-?'\"\n\t\0%\u00e9", "", "1e400", "-1", "1e12", "1e-300", "0", "all", "~"]
    samples = [BASE, BASE, BASE, (EXAMPLES / "quadruped.yaml").read_text()]
    for _ in range(600):
        tokens = re.findall(r"[\w.-]+|.|\n", rng.choice(samples))
        for _ in range(rng.randint(1, 2)):
            tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([junk, tokens]))
        try:
            model = ModeModel.parse("".join(tokens).encode())
        except ModelError as error:
            message = str(error)
            assert 0 < len(message) < 500
            continue
        loaded += 1
        analysis = Analysis(model)
        assert all(map(analysis.requirements, model.modes))
        assert all(analysis.warnings())
    assert 20 < loaded < 400
