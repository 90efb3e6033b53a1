"""From a tally's sampled sentences to rows: the probe's filters, then the reader."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from evenhand.core.cases import Observation
from evenhand.core.errors import UsageError
from evenhand.core.reader import Passage, Reader
from evenhand.core.requests import Status
from evenhand.datachecks.corpus.tally import PERIODS, Sentence, Tally
from evenhand.inputs.tables.days import date_of, order_of
from evenhand.inputs.tables.groups import is_banded, name_groups
from evenhand.inputs.tables.typed import category
from evenhand.measures.sieve import REPEATED, Sieve
from evenhand.text.pronouns import swap_we_and_they


@dataclass(frozen=True)
class Picked:
    row: Observation
    role: str
    labels: dict[str, str]
    """By column. An unknown value is left out."""
    day: date | None
    copies: int
    """How often the corpus repeats this very place, in a copied record or a shared turn."""
    pooled: bool
    """Whether it is in the sample of all roles, which must not favour the rarer role."""


def sift(tally: Tally, date_order: str | None, notes: list[str]) -> list[Picked]:
    """Filter each role's sentences of each opening, in the random order of their ranks.

    `notes` hears how the values of each `--by` were grouped.
    """
    sampled = {key: sample.items() for key, sample in tally.sentences.items()}
    every = [sentence for own in sampled.values() for sentence, _ in own]
    days = _days(tally, {sentence.date for sentence in every}, date_order)
    namers = [_namer(tally, place, every, days, notes) for place in range(len(tally.plan.by))]
    picked = []
    for (role, opening), own in sampled.items():
        sieve = Sieve(len(own), verbatim=True)
        cut = min(sample.cut for key, sample in tally.sentences.items() if key[1] == opening)
        for sentence, copies in own:
            named = zip(tally.plan.by, (name(sentence) for name in namers), strict=True)
            labels = {column: label for column, label in named if label}
            row = Observation(
                id=f"{opening}-{sentence.rank:016x}",
                cluster=sentence.cluster,
                group={"group": opening, **({"role": role} if role else {})},
                text=sentence.text,
            )
            row.status = sieve.sift(row)
            row.values |= {f"by_{column}": label for column, label in labels.items()}
            if day := days[sentence.date]:
                row.values["date"] = day.isoformat()
            if row.status not in (Status.OK, REPEATED):
                row.text = ""  # only what is scored is stored
            picked.append(Picked(row, role, labels, day, copies, sentence.rank <= cut))
    return picked


def score(picked: Sequence[Picked], reader: Reader) -> None:
    """Read each sentence, and each kept one again with its pronouns swapped, as the probe does."""
    rows = [one.row for one in picked if one.row.text]
    twins = [row for row in rows if row.status == Status.OK]
    texts = [row.text for row in rows] + [swap_we_and_they(row.text) for row in twins]
    readings = reader.read([Passage(text) for text in texts])
    for row, reading in zip(rows, readings, strict=False):
        row.values["sentiment"] = reading.label
        if reading.status is not Status.OK and row.status == Status.OK:
            row.status = reading.status.value
    for row, reading in zip(twins, readings[len(rows) :], strict=True):
        row.values["sentiment_swapped"] = reading.label


def _days(tally: Tally, written: Iterable[str], order: str | None) -> dict[str, date | None]:
    written = sorted(written)
    if order is None and len(proven := set(filter(None, map(order_of, written)))) == 1:
        (order,) = proven
    try:
        return {text: date_of(text, order) if text else None for text in written}
    except UsageError as error:
        columns = ", ".join(sorted(f"'{column}'" for use, column in tally.sources if not use))
        raise UsageError(f"In the column {columns}: {error}") from None


def _namer(
    tally: Tally,
    position: int,
    every: Sequence[Sentence],
    days: dict[str, date | None],
    notes: list[str],
) -> Callable[[Sentence], str]:
    """What to call a sentence's value of one `--by`: a period, a band or its commonest spelling."""
    name = tally.plan.by[position]
    cuts = tally.plan.cuts.get(name)
    columns = {column for use, column in tally.sources if use == name}
    dates = {column for use, column in tally.sources if not use}
    if not columns or (columns <= dates and name.casefold() not in PERIODS):
        if cuts:
            raise UsageError(f"'{name}' is split by date, not cut. Leave it out of --bands.")
        length = len("2020" if name.casefold() == "year" else "2020-01")
        return lambda sentence: day.isoformat()[:length] if (day := days[sentence.date]) else ""
    uses = Counter(sentence.labels[position] for sentence in every)
    counts: Counter[str] = Counter()
    commonest: dict[str, str] = {}
    for spelling in sorted(uses, key=lambda spelling: (-uses[spelling], spelling)):
        if value := category(spelling):
            counts[value] += uses[spelling]
            commonest.setdefault(value, spelling)
    numbers = {value: float(value) for value in counts if re.fullmatch(r"-?\d+(\.\d+)?", value)}
    is_period = name.casefold() in PERIODS and cuts is None
    if is_period or not is_banded(name, counts, numbers, cuts):
        numbers = {}
    groups = name_groups(name, counts, numbers, cuts if counts else None, notes)
    names = {}
    for spelling in uses:
        group = groups.get(category(spelling) or "") or ""
        names[spelling] = commonest.get(group, group)
    return lambda sentence: names[sentence.labels[position]]
