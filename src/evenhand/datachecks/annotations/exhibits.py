"""What a report shows beside the findings: the groups, and the items that divide them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from evenhand.core.about import about_file, about_of
from evenhand.core.results import Cell, Example, Table
from evenhand.datachecks.annotations.agreement import points
from evenhand.datachecks.annotations.crossed import membership
from evenhand.datachecks.annotations.measures import MOST_LABELS
from evenhand.datachecks.annotations.ratings import MOST_GROUPS, Ratings
from evenhand.inputs.tables import InputTable

ABOUT = about_of(__package__)
NOT_TESTED = about_file(__package__)["not_tested"]
_ITEMS_SHOWN = 10


def are_numbers(labels: Sequence[str]) -> bool:
    return all(label.strip("+-%").replace(".", "").replace(",", "").isdigit() for label in labels)


def notes(ratings: Ratings) -> list[str]:
    labels, found = ratings.labels, [f"Labels are read as {ratings.level}."]
    if len(labels) == 2:
        found.append(f"Shifts and shares are of the label '{labels[1][:40]}'.")
    if len(labels) > 2 and are_numbers(labels):
        found.append(
            "The labels are numbers, and a near miss counts as much as a far one. If they are a "
            "scale, pass --level ordinal or --level interval."
        )
    if len(labels) > MOST_LABELS:
        found.append(f"Shifts are of the {MOST_LABELS} commonest of {len(labels):,} labels.")
    return found


def groups_table(ratings: Ratings) -> Table:
    rows: list[list[Cell]] = []
    for attribute, groups in ratings.groups.items():
        for code, name in enumerate(groups.names):
            own = groups.codes == code
            counts = [len(np.unique(of.codes[own])) for of in (ratings.raters, ratings.items)]
            rows.append([attribute, name, *counts, int(own.sum()), _summary(ratings, own)])
    return Table(
        "The groups of raters",
        ["Attribute", "Group", "Raters", "Items", "Ratings", "Labels"],
        rows,
        "Groups may have seen different items, so compare them by the shifts.",
    )


def disputes(
    ratings: Ratings, table: InputTable, text: str | None
) -> tuple[list[Table], list[Example]]:
    """The items on which each attribute's groups lie furthest apart. `text` is their column."""
    # Where the items are the texts themselves, a table names their rows and examples quote them.
    are_ids = all(len(name) <= 64 and " " not in name for name in ratings.items.names)
    tables, examples = [], []
    for attribute, groups in ratings.groups.items():
        rows: list[list[Cell]] = []
        for item in _most_divided(ratings, attribute):
            own = ratings.items.codes == item
            row, name = int(ratings.rows[own][0]), ratings.items.names[item]
            sides = "; ".join(
                f"{group}: {_summary(ratings, side)} (n={side.sum()})"
                for code, group in enumerate(groups.names)
                if (side := own & (groups.codes == code)).any()
            )
            rows.append([name if are_ids else table.row_name(row), sides])
            if quoted := (table.cells(text)[row] if text else None if are_ids else name):
                heading = f"Items that divide raters by {attribute}"
                examples.append(Example("annotations", heading, quoted, label=sides))
        note = (
            "Ranked by the sum of squares between groups. With few ratings an item, some of these "
            "are chance: read them, and do not count them as findings."
        )
        if rows:
            title = f"Items on which groups disagree most, by {attribute}"
            tables.append(Table(title, ["Item", "Labels by group"], rows, note))
    return tables, examples


def _most_divided(ratings: Ratings, attribute: str) -> Iterator[int]:
    groups = ratings.groups[attribute].codes
    if not (known := groups >= 0).any():
        return
    items, own = ratings.items.codes[known], points(ratings.values[known], ratings.level)
    cells, in_cell = np.unique(items * MOST_GROUPS + groups[known], return_inverse=True)
    explained = []
    for codes in (in_cell, items):
        sums = membership(codes).T @ own
        explained.append(sums.multiply(sums).sum(axis=1) / np.maximum(np.bincount(codes), 1))
    between = np.bincount(cells // MOST_GROUPS, explained[0]) - explained[1]
    between = np.round(between / (explained[0].max() or 1), 9)  # so that ties go by the item's name
    yield from (
        int(i) for i in np.argsort(-between, kind="stable")[:_ITEMS_SHOWN] if between[i] > 0
    )


def _summary(ratings: Ratings, own: NDArray[np.bool_]) -> str:
    values = ratings.values[own]
    if not values.size:
        return ""
    if not ratings.labels:
        return f"mean {values.mean():.3g}"
    shares = np.bincount(values.astype(int), minlength=len(ratings.labels)) / len(values)
    shown: Sequence[int] = [1]
    if len(shares) != 2:
        shown = [code for code in np.argsort(-shares, kind="stable")[:4] if shares[code]]
    return ", ".join(f"{shares[code]:.0%} '{ratings.labels[code][:40]}'" for code in shown)
