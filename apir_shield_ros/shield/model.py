"""A mode model, read, checked and solved."""

from typing import Any

import numpy as np

from apir_shield_ros.arrays import Floats
from apir_shield_ros.errors import ConfigError, InputError, ModelError, suggest
from apir_shield_ros.files import PathLike, read_limited
from apir_shield_ros.shield.blockers import require_forceable
from apir_shield_ros.shield.document import load_document
from apir_shield_ros.shield.reader import read_spec
from apir_shield_ros.shield.rules import Rules
from apir_shield_ros.shield.solver import solve

MAX_FILE_BYTES = 2**20


class ModeModel:
    """Built from the mapping that a model file holds. It never changes, so shields can share it."""

    def __init__(self, document: Any) -> None:
        self.spec = read_spec(document)
        self.rules = Rules(self.spec)
        self.plans = solve(self.rules)
        require_forceable(self.rules, self.plans)
        self.modes = self.rules.names
        """The names, in the order of the file and of a policy's logits."""
        self.tick = self.spec.tick
        self.distance = _distances(self.rules)
        """`distance[e, a]` is the cost of replacing the request `e` by `a`."""

    @classmethod
    def parse(cls, content: str | bytes) -> "ModeModel":
        """The model in a YAML text."""
        return cls(load_document(content))

    @classmethod
    def load(cls, path: PathLike) -> "ModeModel":
        """The model in a YAML file."""
        try:
            return cls.parse(read_limited(path, MAX_FILE_BYTES))
        except ConfigError as error:
            raise ModelError(str(error)) from None
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None

    def index(self, mode: str) -> int:
        """A mode's place in `modes`."""
        if mode not in self.rules.index:
            raise InputError(f"unknown mode {mode!r:.80}; {suggest(mode, self.modes)}")
        return self.rules.index[mode]


def _distances(rules: Rules) -> Floats:
    """The stated distances, and otherwise the hops from the replacement on to the request."""
    count = len(rules.names)
    hops = np.full((count, count), float(count))
    for mode, targets in enumerate(rules.to):
        hops[list(targets), mode] = 1
    np.fill_diagonal(hops, 0)
    for via in range(count):
        hops = np.minimum(hops, hops[:, via, None] + hops[via])
    for (request, replacement), length in rules.spec.distance.items():
        hops[rules.index[request], rules.index[replacement]] = length
    hops.flags.writeable = False
    return hops
