"""An upward-closed set of resource vectors, kept as its minimal elements."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import le

Vector = tuple[int, ...]


class Antichain:
    """Compares the first `size` columns, at least two, and carries any others along.

    In two columns the minimal vectors are a staircase, which bisection searches. With more, there
    is one staircase for each value of the remaining columns.
    """

    __slots__ = ("_size", "stairs")

    def __init__(self, size: int) -> None:
        self._size = size
        self.stairs: dict[Vector, tuple[list[int], list[Vector]]] = {}

    def covers(self, vector: Vector) -> bool:
        """Whether some element is at most `vector` in every column."""
        for rest, (firsts, steps) in self.stairs.items():
            place = bisect_right(firsts, vector[0])
            if place and steps[place - 1][1] <= vector[1] and all(map(le, rest, vector[2:])):
                return True
        return False

    def add(self, vector: Vector) -> bool:
        """Add `vector` unless it is covered already, and say whether it was added."""
        if self.covers(vector):
            return False
        firsts, steps = self.stairs.setdefault(vector[2 : self._size], ([], []))
        start = end = bisect_left(firsts, vector[0])
        while end < len(steps) and steps[end][1] >= vector[1]:
            end += 1
        firsts[start:end] = [vector[0]]
        steps[start:end] = [vector]
        return True

    def above(self, vector: Vector) -> Iterator[Vector]:
        """Vectors that generate the part of this set which is at least `vector`."""
        for firsts, steps in self.stairs.values():
            for place in range(max(bisect_right(firsts, vector[0]) - 1, 0), len(steps)):
                yield tuple(map(max, vector, steps[place]))
                if steps[place][1] <= vector[1]:
                    break
