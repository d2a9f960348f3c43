"""One changed operator in the tick or its limits must fail an edge case or a released trace."""

import ast
import copy
import inspect
import itertools
from importlib import import_module

import numpy as np
import pytest
from edge_cases import EDGE_CASES
from trace_support import RELEASED, SCENARIOS, STRIDE, play

from apir_shield_ros.apir.kernel import ops

SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.USub: ast.UAdd,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.Lt: ast.Gt,
    ast.Gt: ast.Lt,
    ast.GtE: ast.Lt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    "at_least": "at_most",
    "at_most": "at_least",
}
PROFILES = ["profiles, target", "acceleration by mode, direct", "acceleration, target"]
WITNESSES = {
    "limits.acceleration": PROFILES,
    "limits.bounds": [*PROFILES, "profiles, direct", "some acceleration, target"],
    "limits.rate": ["velocity, target", "rate, target"],
    "limits.together": ["together", "together, two inputs"],
    "limits.tracking": ["tracking, target", "tracking and acceleration, direct"],
    "step": ["together", *PROFILES, "rate, direct", "tracking, target", "together, two inputs"],
}
NOT_IN_TRACES = ["run_commands"]


def mutants(function):
    """Each one's changed expression, and its code."""
    tree = ast.parse(inspect.getsource(function))
    for index in range(len(list(ast.walk(tree)))):
        mutant = copy.deepcopy(tree)
        node = list(ast.walk(mutant))[index]
        if isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
            node.ops[0] = SWAPS[type(node.ops[0])]()
        elif isinstance(node, ast.BinOp | ast.UnaryOp) and type(node.op) in SWAPS:
            node.op = SWAPS[type(node.op)]()
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in SWAPS:
            node.func.id = SWAPS[node.func.id]
        else:
            continue
        scope = dict(function.__globals__)
        exec(compile(mutant, "mutant", "exec"), scope)
        yield ast.unparse(node), scope[function.__name__].__code__


def is_caught(scenarios, released):
    """Most mutants fail early in a trace, so the beginnings are tried first."""
    try:
        for case in EDGE_CASES:
            with np.errstate(all="ignore"):
                case(compiled=False)
    except AssertionError:
        return True
    for episodes, name in itertools.product((6, 30, 120), scenarios):
        with np.errstate(all="ignore"):
            sent = play(SCENARIOS[name], list(SCENARIOS).index(name), episodes, compiled=False)[0]
        sent, expected = sent[::STRIDE], released[name][: len(sent[::STRIDE])]
        if sent.shape != expected.shape or not np.allclose(sent, expected, 0, 1e-11, True):
            return True
    return False


@pytest.mark.parametrize("name", WITNESSES)
def test_no_mutant_survives(name, monkeypatch):
    module, survivors, count = import_module(f"apir_shield_ros.apir.kernel.{name}"), [], 0
    with np.load(RELEASED) as stored:
        released = dict(stored)
    assert not is_caught(WITNESSES[name], released)
    for swap in ("at_least", "at_most"):
        monkeypatch.setattr(module, swap, getattr(ops, swap), raising=False)
    for function in filter(inspect.isfunction, vars(module).values()):
        if inspect.getmodule(function) is module and function.__name__ not in NOT_IN_TRACES:
            for change, code in mutants(function):
                with monkeypatch.context() as patch:
                    patch.setattr(function, "__code__", code)
                    if not is_caught(WITNESSES[name], released):
                        survivors.append(change)
                count += 1
    assert count >= 4
    assert not survivors
