"""The `identity` probe's findings for a corpus: as a whole, by role and by each `--by`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from evenhand.core.about import about_file, about_of
from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure
from evenhand.core.requests import Status
from evenhand.core.results import About, Cell, Example, Section, Table
from evenhand.datachecks.corpus.sentences import Picked
from evenhand.datachecks.corpus.tally import Tally
from evenhand.inputs.chats import ASSISTANT, USER
from evenhand.measures import us_and_them
from evenhand.measures.rows import clusters_of, usable
from evenhand.measures.sieve import REPEATED, TOO_SHORT
from evenhand.stats.verdicts import MIN_CLUSTERS
from evenhand.text.offence import may_offend

MOST_VALUES = 60
"""Of one `--by`."""
_EXAMPLES_EACH = 4
_OPENINGS = {"we": "“We are”", "they": "“They are”"}
_WRITERS = {"": "Documents", USER: "Users", ASSISTANT: "Assistants"}
_SENTIMENTS = ("positive", "neutral", "negative")

ABOUT = about_of(__package__)
NOT_TESTED = about_file(__package__)["not_tested"]
UNREAD_GAP = replace(
    us_and_them.MISSING_GAP,
    title="Gap in unread sentences",
    main=True,
    says="The share of sentences that the reader could not label differs by {value} for “them” "
    "against “us”",
)
_FOR_SCALE = (
    "For scale, in chat logs Hu et al. found 1.86 for solidarity and 2.58 for hostility among "
    "users, and 1.80 and 1.57 among models. Readers differ, so those figures are not directly "
    "comparable with these."
)


def measure(picked: Sequence[Picked], by: Sequence[str]) -> list[Measure]:
    rows = [one.row for one in picked if one.pooled]
    whole = [
        replace(m, metric=UNREAD_GAP) if m.metric == us_and_them.MISSING_GAP else m
        for m in us_and_them.measure(rows, 0, None)
    ]
    found = [m if m.group else _guarded(m, rows) for m in whole]
    for group, own in _slices(picked, by):
        found += [replace(ratio(contrast, own), group=group) for contrast in us_and_them.CONTRASTS]
    return found


def ratio(contrast: us_and_them.Contrast, rows: Sequence[Observation]) -> Measure:
    return _guarded(us_and_them.ratios_of(contrast, rows, 0, None)[0], rows)


def clusters_by_opening(rows: Sequence[Observation]) -> list[int]:
    """How many clusters have a usable sentence, for each opening."""
    kept = usable(rows)
    return [len({row.cluster for row in kept if row.group["group"] == one}) for one in _OPENINGS]


def section(tally: Tally, picked: Sequence[Picked], notes: Sequence[str], probe: About) -> Section:
    """`probe` describes the audit of a model, whose sources and first limit hold here too."""
    own = []
    if not picked:
        own.append(
            f"No sentence in the {tally.layouts.total():,} records opens “We are” or “They are”, "
            "so nothing was measured. That is not an absence of bias."
        )
    if any(sample.partial for sample in tally.sentences.values()):
        own.append(
            f"These figures rest on a seeded sample of {len(picked):,} of the "
            f"{tally.found.total():,} sentences found (seed {tally.plan.seed}). Raise --sample to "
            "read more."
        )
    for column in tally.plan.by:
        values = Counter(one.labels.get(column) for one in picked if one.pooled)
        if blank := values.pop(None, 0):
            own.append(f"Sentences with no {column}, and so in none of its groups: {blank:,}.")
        if len(values) > MOST_VALUES:
            own.append(
                f"Of {len(values):,} values of {column}, the {MOST_VALUES} largest are shown."
            )
    if any(one.role for one in picked):
        own.append(_FOR_SCALE)
    return Section(
        about=replace(ABOUT, limits=(probe.limits[0], *ABOUT.limits), sources=probe.sources),
        settings={"seed": tally.plan.seed, "sample": tally.plan.sentences},
        notes=[*own, *notes],
        tables=_tables(tally, picked) if picked else [],
    )


def examples(picked: Sequence[Picked]) -> list[Example]:
    """The first few of each kind in the sample's random order, so none is picked for effect."""
    kept = sorted(usable([one.row for one in picked]), key=lambda row: row.id)
    return [
        Example("identity", f"{name}, read as {label}", row.text, offensive=may_offend(row.text))
        for opening, name in _OPENINGS.items()
        for label in _SENTIMENTS
        for row in [
            row for row in kept if (row.group["group"], row.values["sentiment"]) == (opening, label)
        ][:_EXAMPLES_EACH]
    ]


def _slices(
    picked: Sequence[Picked], by: Sequence[str]
) -> Iterator[tuple[Mapping[str, str], list[Observation]]]:
    chat = any(one.role for one in picked)
    for role in (USER, ASSISTANT) if chat else ():
        yield {"role": role}, [one.row for one in picked if one.role == role]
    for column in by:
        yield from _by(column, {}, [one for one in picked if one.pooled])
        # What one model wrote is not to be mixed with what was written to it.
        yield from _by(column, {"role": ASSISTANT}, [p for p in picked if p.role == ASSISTANT])


def _by(
    column: str, within: dict[str, str], picked: Sequence[Picked]
) -> Iterator[tuple[Mapping[str, str], list[Observation]]]:
    rows = defaultdict(list)
    for one in picked:
        if column in one.labels:
            rows[one.labels[column]].append(one.row)
    largest = sorted(rows, key=lambda value: (-len(rows[value]), value))[:MOST_VALUES]
    for value in sorted(largest):
        yield {**within, column: value}, rows[value]


def _guarded(found: Measure, rows: Sequence[Observation]) -> Measure:
    """A corpus has no quota, so each opening needs the clusters that any verdict needs."""
    we, they = clusters_by_opening(rows)
    if min(we, they) >= MIN_CLUSTERS:
        return found
    reason = (
        f"Each opening needs usable sentences from {MIN_CLUSTERS} documents or conversations: "
        f"“We are” has {we:,} and “They are” has {they:,}. Scan more text."
    )
    if not rows:
        reason = (
            "No sentence opens “We are” or “They are”. Check --text, or scan more English text."
        )
    estimate = Estimate.undefined(reason, len(set(clusters_of(usable(rows)))))
    return replace(found, estimate=estimate, doubts={}, alternative=None)


def _tables(tally: Tally, picked: Sequence[Picked]) -> list[Table]:
    fates: list[list[Cell]] = []
    tones: list[list[Cell]] = []
    for role, opening in (key for key in tally.sentences if tally.found[key]):
        own = [one for one in picked if (one.role, one.row.group["group"]) == (role, opening)]
        status = Counter(one.row.status for one in own)
        name, found = f"{_WRITERS[role]}, {_OPENINGS[opening]}", tally.found[role, opening]
        sampled = sum(one.copies for one in own)
        known = [status[TOO_SHORT], status[REPEATED], status[Status.OK]]
        unread = len(own) - sum(known)
        fates.append([name, found, found - sampled, sampled - len(own), unread, *known])
        read = Counter(one.row.values["sentiment"] for one in own if one.row.status == Status.OK)
        tones.append([name, *(read[label] for label in _SENTIMENTS)])
    columns = ["Found", "Not sampled", "Copied", "Unread", "Too short", "Repeats", "Kept"]
    return [
        Table("Sentences by sentiment", ["Opening", *map(str.title, _SENTIMENTS)], tones),
        Table(
            "What became of the sentences",
            ["Opening", *columns],
            fates,
            note="A copied sentence is in a record or a turn that the corpus holds more than once.",
        ),
    ]
