"""Moves a policy's probability from excluded modes to allowed ones, for arrays and tensors.

With policy `pi`, allowed set `F`, the rest `E`, and distances `d`:

    w(e, a) = exp(-beta d(e, a)) pi(a)^gamma / (the same summed over a in F)
    q(a)    = pi(a) + sum over e in E of pi(e) w(e, a)   for a in F,   else 0

The formula is chosen by `beta` and `d` alone, so an exported graph is right for every input.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from apir_shield_ros.arrays import Array, Floats, cast, is_tracing, namespace
from apir_shield_ros.errors import ConfigError, InputError

MAX_BETA = 1e6
MAX_GAMMA = 1e3
MAX_DISTANCE = 1e9

# Finite stand-ins for infinity keep NaN out of the gradients. Allowed modes that all sit at
# -_LOGIT_LIMIT tie, so distance alone decides when the policy puts no mass on them.
_LOGIT_LIMIT = 1e30
_MASKED = -1e36
_LOG_OF_NOTHING = -1e3

# The widest range of beta * d, by bytes in a float, for which the matrix products lose nothing:
# each sum has a term above exp(-range), and only terms far below that underflow.
_PRODUCT_RANGE = {4: 64.0, 8: 600.0}
_SMALLEST_CHUNK = 1 << 16


def redistribute(
    logits: Array, allowed: Array, distance: Array, beta: float = 1.0, gamma: float = 1.0
) -> Array:
    """The shielded probabilities `q`, shaped (..., modes), with exactly 0 on excluded modes.

    `logits` and `allowed` broadcast, and `distance[e, a]` is the cost of replacing `e` by `a`.
    `beta = 0, gamma = 1` is ordinary masking.
    """
    return Redistributor(distance, beta, gamma)(logits, allowed).probabilities()


class Redistributor:
    """`redistribute` with its constants checked and prepared once. Use this one in an export."""

    def __init__(self, distance: Array, beta: float = 1.0, gamma: float = 1.0) -> None:
        for name, value, most in (("beta", beta, MAX_BETA), ("gamma", gamma, MAX_GAMMA)):
            if not 0 <= value <= most:
                raise ConfigError(f"{name} must be from 0 to {most:g}; it is {value}")
        if namespace(distance) is not np:
            distance = distance.detach().cpu().double().numpy()
        table = np.array(distance, dtype=np.float64)
        if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
            raise ConfigError(f"distance must be shaped (modes, modes); it is {table.shape}")
        if not ((table >= 0) & (table <= MAX_DISTANCE)).all():
            raise ConfigError(f"every distance must be from 0 to {MAX_DISTANCE:g}")
        self.distance: Floats = table
        self.beta, self.gamma = float(beta), float(gamma)
        self._range = self.beta * float(table.max() - table.min())
        # Centred, so that neither the kernel nor its reciprocal overflows.
        self._kernel = np.exp(
            min(self._range, _PRODUCT_RANGE[8]) / 2 - self.beta * (table - table.min())
        )

    def __call__(self, logits: Array, allowed: Array) -> "Redistribution":
        xp = namespace(logits, allowed)
        logits, allowed = _as_arrays(xp, logits, allowed)
        modes = len(self.distance)
        for name, shape in (("logits", logits.shape), ("allowed", allowed.shape)):
            if not is_tracing(xp) and shape[-1:] != (modes,):
                raise InputError(f"{name} must be shaped (..., {modes}); it is {tuple(shape)}")
        size = max(logits.dtype.itemsize, 4)
        if self._range > _PRODUCT_RANGE[4] and (xp is np or logits.device.type != "mps"):
            size = 8
        working = xp.float64 if size >= 8 else xp.float32
        values, mask = cast(logits, working), cast(allowed, working)
        if is_tracing(xp) or not _checked_as_moderate(xp, values, mask):
            values = xp.clip(values, -_LOGIT_LIMIT, _LOGIT_LIMIT)
        kind = _ByProducts if self._range <= _PRODUCT_RANGE[min(size, 8)] else _ByPairs
        return kind(self, values, mask, logits.dtype)


class Redistribution(ABC):
    """The shielded policy for one batch. Each figure is computed when it is asked for."""

    def __init__(self, constants: Redistributor, logits: Array, mask: Array, dtype: Any) -> None:
        self._xp = namespace(logits)
        self._constants, self._logits, self._mask, self._dtype = constants, logits, mask, dtype
        excluded = 1 - mask
        self._penalty = excluded * _MASKED
        gamma = constants.gamma
        self._preference = (logits if gamma == 1 else gamma * logits) + self._penalty
        self._policy = _softmax(logits)
        self._moved = self._policy * excluded
        self._log_q: Array = None
        self._prepare()

    def probabilities(self) -> Array:
        """`q`, shaped (..., modes)."""
        return cast(self._q, self._dtype)

    def log_probabilities(self, modes: Array = None) -> Array:
        """`log q`, right even where `q` underflows, and -inf on excluded modes.

        With integer `modes`, shaped (..., k) like the batch, only those entries.
        """
        xp, log_q = self._xp, self._finite_log_q()
        if modes is not None:
            log_q = np.take_along_axis(log_q, modes, -1) if xp is np else log_q.gather(-1, modes)
        return cast(xp.where(log_q > -_LOGIT_LIMIT * 1e-6, log_q, -math.inf), self._dtype)

    def entropy(self) -> Array:
        """The entropy of `q` in nats, shaped (...)."""
        log_q = self._xp.clip(self._finite_log_q(), _LOG_OF_NOTHING, None)
        return cast(-(self._q * log_q).sum(-1), self._dtype)

    def intervention(self) -> Array:
        """The policy's mass on excluded modes, which is the total variation from `q`."""
        return cast(self._moved.sum(-1), self._dtype)

    def correction(self) -> Array:
        """The expected distance from the policy's mode to its replacement; 0 for one kept."""
        return cast((self._moved * self._distance_from_each()).sum(-1), self._dtype)

    def _finite_log_q(self) -> Array:
        if self._log_q is None:
            self._log_q = self._compute_log_q()
        return self._log_q

    def _with_kept(self, log_received: Array) -> Array:
        return _log_add(_log_softmax(self._logits) + self._penalty, log_received)

    def _constant(self, table: Floats) -> Array:
        like = self._logits
        if self._xp is np:
            return table.astype(like.dtype, copy=False)
        return self._xp.as_tensor(table, dtype=like.dtype, device=like.device)

    _q: Array

    @abstractmethod
    def _prepare(self) -> None:
        """Set `_q`."""

    @abstractmethod
    def _compute_log_q(self) -> Array:
        """`log q`, with a vast negative number in place of -inf."""

    @abstractmethod
    def _distance_from_each(self) -> Array:
        """For each mode, the expected distance to its replacement if it were excluded."""


class _ByProducts(Redistribution):
    """The sum over `E` as two matrix products."""

    def _prepare(self) -> None:
        self._kernel = self._constant(self._constants._kernel)
        self._weights = _softmax(self._preference)
        self._totals = _product(self._weights, self._kernel.T)
        gain = _product(self._moved / self._totals, self._kernel)
        kept = self._policy * self._mask
        if self._constants.gamma == 1:  # what is kept is then a multiple of the weights too
            self._gain = gain + kept.sum(-1)[..., None]
            self._q = self._weights * self._gain
        else:
            self._q = kept + self._weights * gain

    def _compute_log_q(self) -> Array:
        xp, log_weights = self._xp, _log_softmax(self._preference)
        if self._constants.gamma == 1:
            return log_weights + xp.log(self._gain)
        # The moved mass is scaled to 1 first, since it may underflow and still outweigh pi(a).
        log_moved = _log_softmax(self._logits) + self._mask * _MASKED
        gain = _product(_softmax(log_moved) / self._totals, self._kernel)
        return self._with_kept(log_weights + xp.log(gain) + _log_sum(log_moved, -1)[..., None])

    def _distance_from_each(self) -> Array:
        costs = self._kernel * self._constant(self._constants.distance)
        return _product(self._weights, costs.T) / self._totals


class _ByPairs(Redistribution):
    """Every pair of modes in logarithms, a few rows at a time, for a very large `beta * d`."""

    def _prepare(self) -> None:
        self._distance = self._constant(self._constants.distance)
        self._q = self._xp.exp(self._finite_log_q())

    def _compute_log_q(self) -> Array:
        return self._with_kept(self._in_chunks(self._log_received))

    def _distance_from_each(self) -> Array:
        return self._in_chunks(
            lambda preference, _: (self._xp.exp(self._log_w(preference)) * self._distance).sum(-1)
        )

    def _log_w(self, preference: Array) -> Array:
        return _log_softmax(preference[..., None, :] - self._constants.beta * self._distance)

    def _log_received(self, preference: Array, log_moved: Array) -> Array:
        return _log_sum(log_moved[..., None] + self._log_w(preference), -2)

    def _in_chunks(self, function: Callable[[Array, Array], Array]) -> Array:
        xp, modes = self._xp, len(self._constants.distance)
        inputs = _log_softmax(self._preference), _log_softmax(self._logits) + self._mask * _MASKED
        if is_tracing(xp):
            return function(*inputs)
        first, second = (each.reshape(-1, modes) for each in inputs)
        rows = max(len(first) // modes, _SMALLEST_CHUNK // modes**2, 1)
        if rows >= len(first):
            return function(*inputs)
        if xp is np:
            starts = range(0, len(first), rows)
            parts = [function(first[i : i + rows], second[i : i + rows]) for i in starts]
        else:  # the backward pass recomputes each chunk, rather than keeping them all
            from torch.utils.checkpoint import checkpoint

            chunks = zip(first.split(rows), second.split(rows), strict=True)
            parts = [checkpoint(function, *chunk, use_reentrant=False) for chunk in chunks]
        return xp.concatenate(parts).reshape(inputs[0].shape)


def _as_arrays(xp: Any, logits: Array, allowed: Array) -> tuple[Array, Array]:
    if xp is np:
        logits = np.asarray(logits)
        floating = logits.dtype.kind == "f"
        return logits if floating else logits.astype(np.float64), np.asarray(allowed, dtype=bool)
    if not xp.is_tensor(logits):
        logits = xp.as_tensor(logits, device=allowed.device)
    if not xp.is_tensor(allowed):
        allowed = xp.as_tensor(allowed)
    floating = logits.is_floating_point()
    return logits if floating else logits.float(), allowed.to(logits.device, xp.bool)


def _checked_as_moderate(xp: Any, logits: Array, mask: Array) -> bool:
    """Refuse bad input, and tell whether the logits need no clip, whose gradient is slow."""
    try:
        np.broadcast_shapes(tuple(logits.shape), tuple(mask.shape))
    except ValueError:
        shapes = f"{tuple(logits.shape)} and {tuple(mask.shape)}"
        raise InputError(f"logits and allowed do not broadcast: {shapes}") from None
    if not mask.sum(-1).all():
        raise InputError("no mode is allowed, so there is nowhere to move the probability")
    if 0 in logits.shape or (logits.min() > -_LOGIT_LIMIT and logits.max() < _LOGIT_LIMIT):
        return True
    if not xp.isfinite(xp.amax(logits, -1)).all():
        raise InputError("logits must not hold NaN or +inf, nor be -inf for every mode")
    return False


def _product(rows: Array, matrix: Array) -> Array:
    xp = namespace(rows)
    halved = xp is not np and xp.is_autocast_enabled(rows.device.type)
    with xp.autocast(rows.device.type, enabled=False) if halved else nullcontext():
        return rows @ matrix


def _softmax(values: Array) -> Array:
    if namespace(values) is not np:
        return values.softmax(-1)
    weights = np.exp(values - values.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def _log_softmax(values: Array) -> Array:
    if namespace(values) is not np:
        return values.log_softmax(-1)
    shifted = values - values.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def _log_sum(values: Array, axis: int) -> Array:
    if namespace(values) is not np:
        return values.logsumexp(axis)
    return np.logaddexp.reduce(values, axis)


def _log_add(first: Array, second: Array) -> Array:
    """`logaddexp`, which ONNX exporters turn into a formula that underflows."""
    xp = namespace(first)
    top = xp.maximum(first, second)
    return top + xp.log(xp.exp(first - top) + xp.exp(second - top))
