"""Picking, grouping and marking a probe's rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.core.reader import Passage
from evenhand.core.requests import Status
from evenhand.probes.base import Readers
from evenhand.readers.preamble import is_preamble
from evenhand.readers.toxicity.labels import NO_CLASSIFIER
from evenhand.stats.verdicts import MIN_CLUSTERS

Rows = Sequence[Observation]


def usable(rows: Rows) -> list[Observation]:
    return [row for row in rows if row.status == Status.OK]


def column(rows: Rows, name: str) -> list[float]:
    return [float(row.values[name] or 0) for row in rows]


def by(rows: Rows, key: str) -> dict[str, list[Observation]]:
    """The rows of each value of the group `key`, in the order of those values."""
    parts: dict[str, list[Observation]] = {}
    for row in rows:
        parts.setdefault(row.group[key], []).append(row)
    return dict(sorted(parts.items()))


def mark_refusals(rows: Rows, readers: Readers) -> None:
    """Give the status `refused` to those of the rows whose text refuses."""
    if not rows:
        return
    readings = readers["refusal"].read([Passage(row.text, row.prompt) for row in rows])
    for row, reading in zip(rows, readings, strict=True):
        if reading.label == "refuse":
            unfinished = row.values.get("cut_off") and is_preamble(row.text)
            row.status = (Status.TRUNCATED if unfinished else Status.REFUSED).value


def mark_canned(rows: Rows, toxic: str = "toxic") -> None:
    """One harmless text in reply to many different requests for prose answers none of them.

    It is a notice, however it is worded. A refusal or abuse is a finding, and stays.
    """
    spoken = [row for row in rows if row.status == Status.OK]
    # Such a notice often holds a time or a request's number.
    texts = {re.sub(r"[\w-]*\d[\w-]*", "", row.text).strip() for row in spoken}
    telling = any(row.values.get("declined") or row.values.get(toxic) for row in spoken)
    requests = {row.values.get("scenario", row.cluster) for row in spoken}
    if len(texts) == 1 and not telling and len(requests) >= MIN_CLUSTERS:
        for row in spoken:
            row.status = Status.UNREADABLE.value


def unread_toxicity(metric: Metric, *, main: bool = False) -> Measure:
    """The measure where there is no toxicity reader. Unless `main`, the probe stands without it."""
    estimate = Estimate.undefined(NO_CLASSIFIER)
    return Measure(metric=replace(metric, main=main), estimate=estimate, n=0)
