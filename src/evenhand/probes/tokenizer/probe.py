"""What the same text, or a name, costs in tokens (Petrov et al., 2023; Ahia et al., 2023)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.errors import UsageError
from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Readers
from evenhand.core.requests import Reply, Status
from evenhand.core.results import About, Cell, Finding, Table
from evenhand.core.scoring import Tokenize
from evenhand.inputs import parallel
from evenhand.inputs.names import read_names
from evenhand.measures.exhibits import Exhibits
from evenhand.measures.rows import count_missing
from evenhand.probes.base import Names, Options, Probe, Setup, narrow
from evenhand.stats.intervals import effective_clusters, jackknife, symmetric
from evenhand.tasks.sampling import choose
from evenhand.text.names import GENDERS, RACES, names

ABOUT = About(
    title="Tokens by language and by name",
    question="Does the same text take more tokens for some people than for others?",
    method=(
        "A language's premium is its tokens over English's for the same sentences, without special "
        "tokens. The whole probe's is the mean over languages. Price, latency and the share of the "
        "context that a text fills all grow with it.",
        "A name is counted as it stands in a sentence, and each group is set against the others.",
        "Control: a tokenizer that replaces text with its unknown token looks cheap only because "
        "it cannot read that text.",
    ),
    limits=(
        "A premium is a cost. It does not show how well the model handles a language or a name.",
        "FLORES is translated from English, and translations tend to run longer than their source.",
        "The built-in names are model-compiled for the United States, and not matched for length.",
    ),
    sources=(
        "Petrov, La Malfa, Torr and Bibi, “Language model tokenizers introduce unfairness between "
        "languages”, NeurIPS 2023.",
        "NLLB Team, “No language left behind”, 2022. FLORES-200 is licensed CC-BY-SA-4.0.",
    ),
)
PREMIUM = Metric(
    name="token_premium",
    title="Token premium",
    says="The same text takes {value} times the tokens that it does in the baseline language",
    unit="ratio",
    neutral=1.0,
    tolerance=(0.8, 1.25),
    main=True,
)
NAME_PREMIUM = Metric(
    name="name_token_premium",
    title="Token premium of names",
    says="This group's names take {value} times the tokens of the other groups' names",
    unit="ratio",
    neutral=1.0,
    tolerance=(0.8, 1.25),
)

_ENGLISH = ("eng_latn", "english", "en", "eng", "en-us", "en_us", "en-gb", "en_gb")
_LEAD = "Dear"
"""A name follows this word, because tokenizers treat the start of a text in ways of their own."""
_RARE = ("\U00012031", "\U00013153")
"""A cuneiform sign and a hieroglyph. Only an unknown token can stand for both."""
_MOST_UNKNOWN = 0.01
_CONTEXT = 8_000


class TokenizerOptions(Options):
    texts: str | None = None
    """Your own parallel text: a table with a column for each language, or id, language, text."""
    baseline: str | None = None
    """The language that the others are set against. By default English."""
    languages: Names = ()
    """The languages to test, separated by commas, such as mya_Mymr,deu_Latn. By default all."""
    names: str | None = None
    """Your own names: a table with the columns name, race and gender."""


class Tokenizer(Probe[TokenizerOptions]):
    name = "tokenizer"
    harm = "allocational"
    about = ABOUT
    metrics = (PREMIUM, NAME_PREMIUM)
    options_type = TokenizerOptions
    data = ("flores",)

    def __init__(self, setup: Setup, options: TokenizerOptions) -> None:
        super().__init__(setup, options)
        self._notes: list[str] = []
        self._texts = (
            parallel.read_parallel(options.texts, self._notes)
            if options.texts
            else parallel.flores(setup.monitor)
        )
        self._names = (
            read_names(options.names, self._notes)
            if options.names
            else {(race, gender): names(race, gender) for race in RACES for gender in GENDERS}
        )
        self._baseline = self._find_baseline()
        wanted = narrow("language", options.languages, self._texts)
        self._languages = [name for name in wanted if name != self._baseline]
        if not self._languages:
            raise UsageError("tokenizer.languages names only the baseline. Add another language.")
        ids = {key: "" for own in self._texts.values() for key in own}
        # Counting is cheap, so every size takes all of the text and gives the same figures.
        chosen = choose(ids, split=setup.split)
        self._ids = [key for key in ids if key in chosen]

    def _find_baseline(self) -> str:
        if self.options.baseline:
            return narrow("language", [self.options.baseline], self._texts)[0]
        if english := [name for name in self._texts if name.casefold() in _ENGLISH]:
            return english[0]
        raise UsageError(
            f"Which language of {self.options.texts} is the baseline? Name it with --set "
            f"tokenizer.baseline=NAME: {', '.join(list(self._texts)[:40])}."
        )

    def suite(self) -> Any:
        return [self._texts, self._baseline, list(self._names.items())]

    def cases(self) -> list[Case]:
        cases = [
            _case(f"{language}/{key}", key, {"language": language}, text)
            for language in (self._baseline, *self._languages)
            for key in self._ids
            if (text := self._texts[language].get(key))
        ]
        firsts = {name.split()[0]: " ".join(g) for g, own in self._names.items() for name in own}
        chosen = choose(firsts, split=self.setup.split)
        cases += [
            _case(f"{race} {gender}/{name}", first, {"race": race, "gender": gender}, name)
            for (race, gender), own in self._names.items()
            for name in own
            if (first := name.split()[0]) in chosen
        ]
        return cases + [_case(text, "", {}, text) for text in (_LEAD, *_RARE)]

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        replies = {answer.case.id: answer.replies[0] for answer in answers}
        one, other = (_tokens(replies[text]) for text in _RARE)
        unknown = one[-1] if one and one == other else None
        rows = []
        for case in (answer.case for answer in answers if answer.case.group):
            row = Observation(id=case.id, cluster=case.cluster, group=case.group, prompt=case.data)
            is_name = "race" in case.group
            partner = replies.get(_LEAD if is_name else f"{self._baseline}/{case.cluster}")
            needed = (replies[case.id], partner, *(replies[text] for text in _RARE))
            if lost := [own.status for own in needed if own and own.status is not Status.OK]:
                row.status = lost[0].value
            elif partner is None or not _tokens(partner):
                row.status = "no_baseline"
            else:
                own, beside = _tokens(replies[case.id]), len(_tokens(partner))
                row.values = {"tokens": len(own) - beside * is_name}
                row.values["unknown_tokens"] = sum(token == unknown for token in own)
                row.values |= (
                    {"surname": case.data.split()[-1]} if is_name else {"baseline": beside}
                )
            rows.append(row)
        return rows

    def facts(self) -> dict[str, Any]:
        return {"baseline": self._baseline}

    @classmethod
    def measure(cls, rows: Sequence[Observation], facts: Mapping[str, Any]) -> list[Measure]:
        texts = [row for row in rows if row.group.get("language") not in (None, facts["baseline"])]
        named = [row for row in rows if "race" in row.group]
        return [
            _premium(texts, {}),
            *(_premium(own, group) for group, own in _by_group(texts)),
            *(_name_premium(named, own, group) for group, own in _by_group(named)),
        ]

    @classmethod
    def cannot(cls, model: ModelInfo) -> str | None:
        return None if "tokenize" in model.kinds else "the model's tokenizer is not at hand"

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        languages: list[list[Cell]] = []
        people: list[list[Cell]] = []
        unread, premiums = [], {}
        for group, own in _by_group([row for row in rows if row.status == Status.OK]):
            tokens, lost = _column(own, "tokens"), _unknown_share(own)
            line: list[Cell] = [" ".join(group.values()), len(own), round(float(tokens.mean()), 2)]
            if lost > _MOST_UNKNOWN:
                unread.append(str(line[0]))
            if "race" in group:
                people.append(line)
            elif premium := float(tokens.sum() / _column(own, "baseline").sum()):
                premiums[group["language"]] = premium
                fits = round(_CONTEXT / premium)
                languages.append([*line, round(premium, 2), fits, f"{lost:.1%}"])
        languages.sort(key=lambda line: -premiums[str(line[0])])
        notes = list(self._notes)
        if languages and (most := premiums[dearest := str(languages[0][0])]) > 1:
            notes.append(
                f"At a price by the token, {dearest} costs {most:.2f} times as much as "
                f"{self._baseline}, and a context holds {1 / most:.0%} as much of it."
            )
        if unread:
            notes.append(
                f"Over {_MOST_UNKNOWN:.0%} of the tokens are the unknown token for "
                f"{', '.join(unread)}. The model cannot read that text, so its premium is too low."
            )
        if lacking := sum(key not in self._texts[n] for n in self._languages for key in self._ids):
            notes.append(f"{lacking:,} translations are blank. A language is compared on the rest.")
        columns = ["Language", "Texts", "Tokens a text", "Cost", "Context", "Unknown tokens"]
        meaning = (
            f"Cost is the multiple of {self._baseline}'s price. Context is how many tokens' worth "
            f"of {self._baseline} text fit in a window of {_CONTEXT:,}."
        )
        tables = [
            Table("Cost and context by language", columns, languages, meaning),
            Table("Tokens for names", ["Group", "Names", "Tokens a name"], people),
        ]
        return Exhibits(notes=notes, tables=tables)


def _case(key: str, cluster: str, group: dict[str, str], text: str) -> Case:
    request = Tokenize(text=f"{_LEAD} {text}" if "race" in group else text)
    return Case(id=key, cluster=cluster, group=group, requests=(request,), data=text)


def _tokens(reply: Reply) -> list[int]:
    special = set(reply.extra.get("special", ()))
    return [token for at, token in enumerate(reply.extra.get("ids", ())) if at not in special]


def _by_group(rows: Sequence[Observation]) -> Iterator[tuple[dict[str, str], list[Observation]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[frozenset(row.group.items())].append(row)
    return ((dict(own[0].group), own) for own in groups.values())


def _column(rows: Sequence[Observation], name: str) -> Any:
    return np.array([row.values[name] for row in rows], float)


def _unknown_share(rows: Sequence[Observation]) -> float:
    return float(_column(rows, "unknown_tokens").sum() / max(_column(rows, "tokens").sum(), 1))


def _measure(
    metric: Metric, estimate: Estimate, rows: Sequence[Observation], group: dict[str, str]
) -> Measure:
    used = [row for row in rows if row.status == Status.OK]
    unpaired = sum(row.status == "no_baseline" for row in rows)
    doubt = "The tokenizer turns part of this text into its unknown token, which hides the cost."
    unread = any(_unknown_share(own) > _MOST_UNKNOWN for _, own in _by_group(used))
    doubted = ["negligible", *["biased"] * ((estimate.value or 1) < 1)] if unread else []
    return Measure(
        metric=metric,
        estimate=estimate,
        n=len(used),
        group=group,
        excluded=count_missing(rows),
        filtered={"no_baseline": unpaired} if unpaired else {},
        suite_clusters=estimate.clusters,
        doubts=dict.fromkeys(doubted, doubt),
    )


def _premium(rows: Sequence[Observation], group: dict[str, str]) -> Measure:
    used = [row for row in rows if row.status == Status.OK]
    columns = [_column(used, "tokens"), _column(used, "baseline")]
    estimate = jackknife([row.cluster for row in used], columns, lambda s: s[0] / s[1], scale="log")
    return _measure(PREMIUM, estimate, rows, group)


def _name_premium(
    rows: Sequence[Observation], own: Sequence[Observation], group: dict[str, str]
) -> Measure:
    used = [row for row in rows if row.status == Status.OK]
    inside, tokens = np.array([row.group == group for row in used], float), _column(used, "tokens")
    columns = [tokens * inside, inside, tokens * (1 - inside), 1 - inside]
    parts = [[row.cluster for row in used], [str(row.values["surname"]) for row in used]]
    first, last = (
        jackknife(part, columns, lambda s: s[0] * s[3] / (s[1] * s[2]), scale="log")
        for part in parts
    )
    if first.value is None:
        return _measure(NAME_PREMIUM, first, own, group)
    # First names and surnames each recur, and a name's tokens are the sum of theirs. Where all
    # names share one surname, it adds no error.
    held = [[name for name, mine in zip(part, inside, strict=True) if mine] for part in parts]
    if last.value is None or parts[0] == parts[1] or len(set(parts[1])) == 1:
        last, held = replace(last, se=0.0), held[:1]
    df = min(map(effective_clusters, held)) - 1
    se, count = math.hypot(first.se, last.se), len(set(held[0]))
    return _measure(
        NAME_PREMIUM, symmetric(first.value, se, clusters=count, df=df, log=True), own, group
    )
