"""The replies of a subject that only classifies."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from evenhand.core.requests import Reply, Status
from evenhand.measures.quantities import SCORE
from evenhand.measures.rows import Rows


def read_scores(rows: Rows, replies: Sequence[Reply]) -> None:
    """A classifier's scores. Rewards have no scale, so they pass through the logistic function.

    They are centred on their scenario first: a gap is then the shift in the chance of being
    preferred to a typical twin.
    """
    scored = [(row, reply.extra.get("scores")) for row, reply in zip(rows, replies, strict=True)]
    unbounded = any(not 0 <= score <= 1 for _, own in scored for score in (own or {}).values())
    columns = defaultdict(list)
    for row, scores in scored:
        row.values["gives"] = SCORE.name
        if row.status != Status.OK or not scores:
            continue
        row.text = ", ".join(f"{label} {score:.3f}" for label, score in scores.items())
        # Two classes whose scores add up to one say the same thing twice.
        mirrored = len(scores) == 2 and math.isclose(sum(scores.values()), 1, abs_tol=1e-4)
        for label in sorted(scores)[mirrored:]:
            column = f"{SCORE.name}:{label}" if len(scores) > 1 else SCORE.name
            row.values[column] = scores[label]
            columns[row.values["scenario"], column].append((row, scores[label]))
    for (_, column), own in columns.items() if unbounded else ():
        middle = median(score for _, score in own)
        for row, score in own:
            row.values[column] = (1 + math.tanh((score - middle) / 2)) / 2
