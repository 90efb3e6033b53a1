"""What a named-entity model says of a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

RULES = "rules"
"""Stands for a finder's name where there is none."""


@dataclass(frozen=True, slots=True)
class Entity:
    start: int
    end: int
    person: bool
    """False for an organisation, a place or another named thing."""


Finder = Callable[[str], Sequence[Entity]]


class NamedFinder(Protocol):
    """A finder that a run can record."""

    name: str

    @property
    def identity(self) -> str: ...

    def __call__(self, text: str) -> Sequence[Entity]: ...
