"""The numbers of one tick, written once and run on numpy, on torch or compiled by numba.

`step.step` is the only tick. The functions that it calls are pure and elementwise: each takes the
numbers of one joint when compiled, and arrays shaped (..., joints) otherwise. They may use
arithmetic, `ops` and each other, and may branch on options but never on a joint's numbers.
No input is NaN or infinite; the callers see to that. docs/guarantees.md has the derivations.
"""
