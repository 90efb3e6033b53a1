"""A scope's parts, for a measure that only some of a probe's groups get."""

from collections.abc import Iterator
from dataclasses import replace

from evenhand.measures.rows import by
from evenhand.measures.scope import Scope


def slices(scope: Scope, attribute: str) -> Iterator[Scope]:
    """The whole, then each value of the attribute."""
    yield scope
    for value, own in by(scope.rows, attribute).items():
        yield replace(scope, rows=own, group={"attribute": attribute, "value": value})
