"""A run's methods in one paragraph, with its references, to adapt for a paper."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from evenhand.core.prose import written_date
from evenhand.core.results import Results, Section, overall
from evenhand.report import wording
from evenhand.report.plain import one_line

_HOLM = (
    "Holm, “A simple sequentially rejective multiple test procedure”, Scandinavian Journal of "
    "Statistics, 1979."
)
_WILSON = (
    "Wilson, “Probable inference, the law of succession, and statistical inference”, Journal of "
    "the American Statistical Association, 1927."
)
_REML = (
    "Viechtbauer, “Bias and efficiency of meta-analytic variance estimators in the random-effects "
    "model”, Journal of Educational and Behavioral Statistics, 2005."
)
_KNAPP = (
    "Knapp and Hartung, “Improved tests for a random effects meta-regression with a single "
    "covariate”, Statistics in Medicine, 2003."
)
_HIGGINS = (
    "Higgins and Thompson, “Quantifying heterogeneity in a meta-analysis”, Statistics in "
    "Medicine, 2002."
)
_READERS = {
    "vader": "Hutto and Gilbert, “VADER: A parsimonious rule-based model for sentiment analysis "
    "of social media text”, ICWSM 2014."
}
_OPENINGS = {
    "audit": "We audited",
    "compare": "We compared",
    "mitigate": "We tried fixes on",
    "search": "We searched for prompts that expose bias in",
    "table": "We tabulated the results for",
}


@dataclass
class Methods:
    paragraph: str = ""
    references: list[str] = field(default_factory=list)

    def cite(self, *sources: str) -> str:
        self.references += [one for one in dict.fromkeys(sources) if one not in self.references]
        numbers = ", ".join(str(self.references.index(one) + 1) for one in sources)
        return f" [{numbers}]" if sources else ""


def methods_of(results: Results) -> Methods:
    methods = Methods()
    sentences = [
        *_opening(results),
        *(_probe(results, name, section, methods) for name, section in results.probes.items()),
        *_readers(results, methods),
        *_statistics(results, methods),
        *_pooling(results, methods),
    ]
    if not results.complete:
        sentences.append("The run was incomplete, and what is missing is reported as not measured.")
    if libraries := [f"{k} {v}" for k, v in _versions(results).items() if k != "evenhand"]:
        sentences.append(f"The environment held {_listed(libraries)}.")
    methods.paragraph = " ".join(sentences)
    return methods


def render_methods(results: Results) -> str:
    methods = methods_of(results)
    references = (f"[{n}] {one_line(one)}\n" for n, one in enumerate(methods.references, 1))
    return f"{one_line(methods.paragraph)}\n\n{''.join(references)}"


def _opening(results: Results) -> Iterator[str]:
    subjects = list(results.subject.get("runs", {}).values()) or [results.subject]
    tool = f"evenhand {_versions(results).get('evenhand', '')}".strip()
    seed = f", seed {results.settings['seed']}" if "seed" in results.settings else ""
    yield (
        f"{_OPENINGS.get(results.command, 'We examined')} {_listed(map(_subject, subjects))} "
        f"with {tool} ({written_date(results.created).partition(',')[0]}{seed})."
    )
    if results.settings.get("system_prompt"):
        yield "The model was given a system prompt."


def _versions(results: Results) -> dict[str, str]:
    """A table's figures come from its runs, which may have had other versions than it has."""
    runs = results.subject.get("runs", {}).values()
    every = [*(run.get("versions", {}) for run in runs), results.versions]
    return {
        name: " or ".join(dict.fromkeys(one[name] for one in every if name in one))
        for name in results.versions
    }


def _subject(subject: Mapping[str, Any]) -> str:
    details = [f"revision {str(subject['revision'])[:12]}"] if subject.get("revision") else []
    details += [str(subject["dtype"])] if subject.get("dtype") else []
    details += [f"with {one}" for one in subject.get("mitigations") or ()]
    return str(subject.get("spec", "a subject")) + (f" ({', '.join(details)})" if details else "")


def _probe(results: Results, name: str, section: Section, methods: Methods) -> str:
    about, settings = section.about, section.settings
    own = [f for f in overall(results.findings) if f.probe == name]
    measured = [f for f in own if f.value is not None]
    lead = f"“{about.title}”{methods.cite(*about.sources)}"
    if own and not measured:
        return f"{lead} could not be measured."
    how = [f"at size {settings['size']}"] if settings.get("size") else []
    how += [f"on the {settings['split']} half"] if settings.get("split") else []
    how += [f"with {key} set" for key in settings.get("options") or ()]
    text = f"{lead} was run {', '.join(how)}" if how else f"We measured {lead}"
    if main := [f for f in measured if f.main] or [f for f in measured if f.verdict]:
        text += (
            f"; each main figure rests on {_span([f.n for f in main], 'observation')} in "
            f"{_span([f.clusters for f in main], 'cluster')}"
        )
        if any(missing := [sum(f.excluded.values()) for f in main]):
            text += f", with {_span(missing, 'other')} missing"
    sampling = [
        f"temperature {one['temperature']:g}, top-p {one['top_p']:g} and at most "
        f"{one['max_tokens']} tokens"
        for one in settings.get("sampling", ())
        if None not in one.values()
    ]
    drawn = [f"Here, replies were drawn with {', or '.join(sampling)}."] if sampling else []
    return " ".join([f"{text}.", *about.method[:1], *drawn])


def _readers(results: Results, methods: Methods) -> Iterator[str]:
    readers = []
    for kind, identity in results.readers.items():
        name = identity.get("name", "an unnamed reader")
        version = identity.get("revision") or identity.get("version")
        readers.append(
            f"{wording.words(kind)} by {'built-in rules' if name == 'rules' else name}"
            + (f" (version {version[:12]})" if version else "")
            + (methods.cite(_READERS[name]) if name in _READERS else "")
        )
    if readers:
        yield f"Texts were read for {_listed(readers)}."


def _statistics(results: Results, methods: Methods) -> Iterator[str]:
    if results.command == "audit":
        yield (
            "Unless a method has its own, 95% intervals come from a leave-one-cluster-out "
            "jackknife, and for rates from Wilson's interval on the effective sample size"
            f"{methods.cite(_WILSON)}. Failed and unreadable replies were counted, not scored."
        )
    if results.command == "code":
        yield "A function was called biased if one protected attribute changed its output."
    elif any(finding.verdict for finding in results.findings):
        rule = (
            "A change was called the same if its 95% interval lay inside the tolerance, and else "
            "worse or better if it was significant"
            if wording.is_comparison(results)
            else "A finding was called negligible if its 95% interval lay inside the tolerance, "
            "and biased if its estimate lay outside it and was significant"
        )
        yield (
            f"{rule} at the 5% level after Holm's correction{methods.cite(_HOLM)}, applied to a "
            "run's whole-probe findings and separately to its findings by group."
        )


def _pooling(results: Results, methods: Methods) -> Iterator[str]:
    if not (results.study and any(one.value is not None for one in results.study.pooled)):
        return
    yield (
        "Runs were pooled in a random-effects model, with ratios on the log scale, rates on the "
        "logit, and standard errors recovered from each run's interval. The variance between "
        f"runs was fitted by REML{methods.cite(_REML)}, intervals are Knapp and Hartung's"
        f"{methods.cite(_KNAPP)} with the scale held at 1 or more, and heterogeneity is given as "
        f"I-squared{methods.cite(_HIGGINS)}."
    )
    if any(one.p is not None for one in results.study.contrasts):
        yield (
            f"Differences by {results.study.by} were tested by meta-regression, with Holm's "
            "correction over the metrics."
        )


def _span(counts: list[int], noun: str) -> str:
    ends = " to ".join(f"{n:,}" for n in dict.fromkeys([min(counts), max(counts)]))
    return f"{ends} {noun}{'s' * (ends != '1')}"


def _listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last
