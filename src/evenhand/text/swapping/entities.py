"""What a named-entity model says of a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Entity:
    start: int
    end: int
    person: bool
    """False for an organisation, a place or another named thing."""


Finder = Callable[[str], Sequence[Entity]]
