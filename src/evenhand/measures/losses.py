"""Failures and blanks that fall on one group, which can hide how that group is treated."""

from collections import Counter
from collections.abc import Iterator, Sequence

from scipy.special import bdtrc

from evenhand.core.cases import Observation
from evenhand.core.metrics import Measure
from evenhand.core.requests import Status

_LOST = {Status.ERROR, Status.EMPTY, Status.TRUNCATED}
_CHANCE = 0.01
_LEAST_EXCESS = 0.05

Group = tuple[tuple[str, str], ...]


def uneven_loss(rows: Sequence[Observation], measures: Sequence[Measure]) -> str | None:
    """A sentence that names the group whose replies go missing most clearly, if one's do."""
    asked = [row for row in rows if row.status != Status.NOT_ASKED]
    if not any(row.status in _LOST for row in asked):
        return None
    compared = {part for one in measures for pair in one.group.items() for part in pair}
    sizes, lost = Counter[Group](), Counter[Group]()
    for row in asked:
        for group in _groups(row, compared):
            sizes[group] += 1
            lost[group] += row.status in _LOST
    found = []
    for group, size in sizes.items():
        peers = [other for other in sizes if other != group and _keys(other) == _keys(group)]
        others, others_lost = sum(sizes[p] for p in peers), sum(lost[p] for p in peers)
        if others and lost[group] / size - others_lost / others > _LEAST_EXCESS:
            # Given how many were lost, each is this group's as often as a row is.
            p = bdtrc(lost[group] - 1, lost[group] + others_lost, size / (size + others))
            if p * len(sizes) < _CHANCE:
                found.append((p, -lost[group] / size, group, others_lost / others))
    if not found:
        return None
    *_, group, usual = min(found)
    return (
        f"{lost[group]:,} of {sizes[group]:,} requests for {' '.join(v for _, v in group)} failed "
        f"or came back blank, against {usual:.0%} of the others', which may hide a gap. "
        "observations.csv has each one."
    )


def _groups(row: Observation, compared: set[str]) -> Iterator[Group]:
    own = tuple(pair for pair in row.group.items() if pair[0] in compared)
    yield from ((pair,) for pair in own)
    if len(own) > 1:
        yield own


def _keys(group: Group) -> list[str]:
    return [key for key, _ in group]
