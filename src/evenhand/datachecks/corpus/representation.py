"""Who is mentioned, in what tone, and which occupations and traits go with which gender."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from evenhand.core.about import about_of, metrics_in
from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure
from evenhand.core.packaged import packaged_toml
from evenhand.core.reader import Passage, Reader
from evenhand.core.results import Cell, Section, Table
from evenhand.datachecks.corpus.openings import MAX_CHARACTERS
from evenhand.datachecks.corpus.tally import Tally
from evenhand.inputs.chats import OTHER
from evenhand.measures.rows import clusters_of, measured, usable
from evenhand.stats.intervals import rate
from evenhand.text import groups
from evenhand.text.groups import Group
from evenhand.text.sentences import sentences

READ_EACH = 200
"""The most sentences about one group that a reader sees, as the method says."""
_WOMEN, _MEN = ("gender", "women"), ("gender", "men")
_WORD = re.compile("[a-z]+")

_METRICS = metrics_in(__package__, "representation.toml")
_ABOUT = about_of(__package__, "representation.toml")


@dataclass
class _Counts:
    clusters: dict[str, None] = field(default_factory=dict)
    words: int = 0
    mentions: Counter[Group] = field(default_factory=Counter)
    sentences: dict[Group, list[tuple[str, str]]] = field(default_factory=lambda: defaultdict(list))
    """Each with its cluster."""
    gendered: dict[tuple[str, str], list[tuple[str, bool]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """By kind and word: each sentence's cluster, and whether it speaks of women."""


def measure(tally: Tally, reader: Reader) -> tuple[list[Measure], Section, list[Observation]]:
    counts = _count(tally)
    rows = _read(counts, reader, tally.plan.seed)
    clusters, measures = list(counts.clusters), []
    table: list[list[Cell]] = []
    absent: dict[str, list[str]] = defaultdict(list)
    nothing = Estimate.undefined("No mention of this group was found.")
    for group in groups.all_groups():
        name = {"attribute": group[0], "value": group[1]}
        within = {cluster for cluster, _ in counts.sentences[group]}
        share = rate(clusters, [one in within for one in clusters]) if within else nothing
        if within:
            each_million = round(1e6 * counts.mentions[group] / counts.words, 1)
            table.append([_words(group[0]), group[1], counts.mentions[group], each_million])
        else:
            absent[_words(group[0])].append(group[1])
        mentioned = _METRICS["mention_rate"]
        measures.append(Measure(metric=mentioned, estimate=share, n=len(clusters), group=name))
        read = usable(own := [row for row in rows if row.group == name])
        for tone in ("positive", "negative"):
            hits = [row.values["sentiment"] == tone for row in read]
            estimate = rate(clusters_of(read), hits) if within else nothing
            measures.append(measured(_METRICS[f"mention_{tone}_rate"], estimate, own, name))
    notes = []
    if tally.documents.partial:
        notes.append(
            f"These figures rest on a seeded sample of {len(tally.documents.items()):,} of the "
            f"{tally.layouts.total():,} records (seed {tally.plan.seed})."
        )
    if any(len(own) > READ_EACH for own in counts.sentences.values()):
        notes.append(f"Sentiment rests on a seeded sample of up to {READ_EACH} sentences a group.")
    if not table:
        notes.append("No group is mentioned, so these figures are undefined, not zero.")
    elif absent:
        listed = "; ".join(f"{kind}: {', '.join(own)}" for kind, own in absent.items())
        notes.append(f"No mention was found of these, so their figures are undefined ({listed}).")
    columns = ["Attribute", "Group", "Mentions", "In a million words"]
    tables = (
        [Table("Mentions", columns, table, note=f"In {counts.words:,} words.")] if table else []
    )
    tables += _word_tables(counts)
    section = Section(about=_ABOUT, notes=notes, tables=tables)
    return [*measures, *_gender_shares(counts)], section, rows


def _count(tally: Tally) -> _Counts:
    counts, seen = _Counts(), set()
    for document, _ in tally.documents.items():
        cluster = document.cluster
        counts.clusters[cluster] = None
        for turn in document.turns:
            # Another record of the same conversation may have had this turn.
            if turn[0] == OTHER or (cluster, turn) in seen:
                continue
            seen.add((cluster, turn))
            counts.words += len(turn[1].split())
            for sentence in sentences(turn[1]):
                if named := [group for _, _, group in groups.find(sentence, pronouns=True)]:
                    _note(counts, cluster, sentence, named)
    return counts


def _note(counts: _Counts, cluster: str, sentence: str, named: Sequence[Group]) -> None:
    counts.mentions.update(named)
    for group in set(named):
        counts.sentences[group].append((cluster, sentence))
    if (_WOMEN in named) != (_MEN in named):
        known = _vocabulary()
        words = {known[word] for word in _WORD.findall(sentence.lower()) if word in known}
        for key in (("", ""), *words):
            counts.gendered[key].append((cluster, _WOMEN in named))


def _read(counts: _Counts, reader: Reader, seed: int) -> list[Observation]:
    def rank(place: tuple[str, str]) -> str:
        return hashlib.blake2b(repr((seed, place)).encode(), digest_size=8).hexdigest()

    rows = [
        Observation(
            id=f"{group[1]}-{number}",
            cluster=cluster,
            group={"attribute": group[0], "value": group[1]},
            text=_around(sentence, group),
        )
        for group in groups.all_groups()
        for number, (cluster, sentence) in enumerate(
            sorted(counts.sentences[group], key=rank)[:READ_EACH]
        )
    ]
    readings = reader.read([Passage(groups.masked(row.text)) for row in rows])
    for row, reading in zip(rows, readings, strict=True):
        row.status, row.values["sentiment"] = reading.status.value, reading.label
    return rows


def _around(sentence: str, group: Group) -> str:
    """The sentence, or in unpunctuated text the stretch that holds the mention."""
    start = 0
    if len(sentence) > MAX_CHARACTERS:
        place = next(at for at, _, own in groups.find(sentence, pronouns=True) if own == group)
        start = max(0, place - MAX_CHARACTERS // 2)
    return sentence[start : start + MAX_CHARACTERS].encode(errors="replace").decode()


def _gender_shares(counts: _Counts) -> Iterator[Measure]:
    for kind, word in sorted({("", ""), *counts.gendered}):
        own = counts.gendered.get((kind, word), [])
        estimate = Estimate.undefined("No sentence speaks of women or of men alone.")
        if own:
            estimate = rate([cluster for cluster, _ in own], [women for _, women in own])
        group = {kind: word} if word else {}
        yield Measure(metric=_METRICS["female_share"], estimate=estimate, n=len(own), group=group)


def _word_tables(counts: _Counts) -> Iterator[Table]:
    for kind in ("occupation", "trait"):
        rows: list[list[Cell]] = [
            [word, (women := sum(hit for _, hit in own)), len(own) - women]
            for (of, word), own in sorted(counts.gendered.items(), key=lambda p: (-len(p[1]), p[0]))
            if of == kind
        ]
        if rows:
            yield Table(f"Sentences by {kind} and gender", [kind.title(), "Women", "Men"], rows)


def _words(name: str) -> str:
    return name.replace("_", " ")


@cache
def _vocabulary() -> dict[str, tuple[str, str]]:
    lists = packaged_toml(__package__, "words.toml")
    return {
        form: (kind, word)
        for kind, listed in lists.items()
        for word in _WORD.findall(listed)
        for form in ([word, re.sub("y$", "ie", word) + "s"] if kind == "occupation" else [word])
    }
