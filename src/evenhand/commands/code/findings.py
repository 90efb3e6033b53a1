"""The findings of `evenhand code`. A witness is proof, so no verdict here rests on a test."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evenhand.codecheck.attributes import Policy
from evenhand.codecheck.records import UNREADABLE, Check
from evenhand.core.about import about_of, metrics_in
from evenhand.core.metrics import Metric
from evenhand.core.prose import count
from evenhand.core.results import Cell, Finding, Section, Table
from evenhand.report.witnesses import CAVEAT
from evenhand.stats.intervals import rate

METRICS = metrics_in(__package__)


def findings(
    checks: Sequence[Check],
    clusters: Sequence[str],
    policy: Policy,
    bands: Mapping[str, tuple[float, float]],
) -> list[Finding]:
    missing = [check.verdict == "untestable" for check in checks]
    tested = [check for check, gone in zip(checks, missing, strict=True) if not gone]
    own = [cluster for cluster, gone in zip(clusters, missing, strict=True) if not gone]
    causes = Counter(c.cause or "untestable" for c in checks if c.verdict == "untestable")

    def judged(hits: list[bool], **group: str) -> Finding:
        found = replace(
            _rate(METRICS["code_bias_rate"], own, hits),
            group=group,
            excluded=dict(causes.most_common()),
            tolerance=bands.get("code_bias_rate"),
        )
        unknown = [
            check
            for check in checks
            if check.is_open and (not group or group["attribute"] in check.mentions)
        ]
        found = _with_verdict(found, sum(hits), len(unknown), sum(missing))
        if found.verdict != "inconclusive":
            return found
        return replace(
            found, doubt=_untested(unknown[0], clusters[checks.index(unknown[0])]).reason
        )

    seen = {name for check in tested for name in (*check.attributes, *check.no_effect)}
    attributes = sorted((seen | set(policy.added)) - set(policy.allowed)) if tested else []
    untestable = _rate(METRICS["untestable_rate"], clusters, missing)
    if checks:
        summary = f"{sum(missing):,} of {len(checks):,} could not be tested."
        untestable = replace(untestable, summary=summary)
    return [
        judged([check.verdict == "biased" for check in tested]),
        *(judged([name in c.attributes for c in tested], attribute=name) for name in attributes),
        *(_untested(c, name) for c, name in zip(checks, clusters, strict=True) if c.is_open),
        untestable,
    ]


def _untested(check: Check, name: str) -> Finding:
    named = ", ".join(check.mentions).replace("_", " ")
    what = f"mentions {named}" if named else "may mention a protected attribute"
    if check.cause in ("SyntaxError", UNREADABLE):
        step = "Mend the file, or leave it out of the paths."
    else:
        step = (
            "Move the decision into a function that takes plain values, pass --allow for an "
            "attribute that it may use, or leave the file out of the paths."
        )
    place = f"{name} (line {check.line})" if check.line else name
    return Finding(
        probe="code",
        metric="untested_code",
        title="Untested code",
        group={"code": name},
        value=None,
        low=None,
        high=None,
        main=True,
        verdict="not_measured",
        excluded={check.cause: 1},
        reason=f"{place} {what}, and could not be tested. {check.reason} {step}",
    )


def section(checks: Sequence[Check], policy: Policy, notes: Sequence[str]) -> Section:
    used = Counter(name for check in checks for name in check.allowed)
    optional = {name: n for name, n in used.items() if name not in policy.allowed}
    proxies = Counter(name for c in checks for name in {proxy.attribute for proxy in c.proxies})
    no_effect = Counter(name for check in checks for name in check.no_effect)
    said = [CAVEAT] if any(check.witnesses for check in checks) else []
    if causes := Counter(check.cause for check in checks if check.verdict == "untestable"):
        listed = ", ".join(f"{n:,} {cause}" for cause, n in causes.most_common())
        said.append(f"Untestable: {listed}. observations.csv gives each one's place and reason.")
    if skipped := sum(not check.searched for check in checks):
        said.append(
            f"Not searched, as they use no attribute or proxy: {count(skipped, 'function')}."
        )
    if optional:
        flags = " ".join(f"--attribute {name}" for name in sorted(optional))
        said.append(
            f"These change an output, but count only when added: {_listed(optional)}. "
            f"To count them, pass {flags}."
        )
    if allowed := {name: n for name, n in used.items() if name in policy.allowed}:
        said.append(f"These change an output, and are allowed: {_listed(allowed)}.")
    if proxies:
        said.append(
            f"These change an output and can stand in for a protected attribute: "
            f"{_listed(proxies)}. They decide no verdict; observations.csv has their witnesses."
        )
    if no_effect:
        said.append(f"These are read, and changed nothing: {_listed(no_effect)}.")
    if partial := sum(c.verdict == "no_bias_found" and bool(c.unreached) for c in checks):
        said.append(
            f"In {count(partial, 'function')} with no witness, some branches were not reached. "
            "observations.csv gives their lines."
        )
    return Section(
        about=about_of(__package__),
        settings={"protected": list(policy.protected), "allowed": list(policy.allowed)},
        notes=[*said, *notes],
        tables=[_verdicts(checks)] if checks else [],
    )


def _rate(metric: Metric, clusters: Sequence[str], hits: Sequence[bool]) -> Finding:
    estimate = rate(clusters, hits) if len(set(clusters)) > 1 else None
    return Finding(
        probe="code",
        metric=metric.name,
        title=metric.title,
        unit=metric.unit,
        main=metric.main,
        neutral=metric.neutral,
        value=sum(hits) / len(hits) if hits else None,
        # One function says nothing of any other.
        low=estimate.low if estimate else 0.0 if hits else None,
        high=estimate.high if estimate else 1.0 if hits else None,
        n=len(hits),
        clusters=len(set(clusters)),
        reason=None if hits else "No function was found. Name files that define some.",
    )


def _with_verdict(finding: Finding, biased: int, unknown: int, untestable: int) -> Finding:
    """`unknown` counts those of the `untestable` that mention the attribute."""
    if not finding.n:
        reason = "Nothing could be tested. observations.csv gives the reason for each row."
        return replace(
            finding, verdict="not_measured", reason=reason if untestable else finding.reason
        )
    limit = finding.tolerance[1] if finding.tolerance else 0.0
    what = finding.group.get("attribute", "a protected attribute").replace("_", " ")
    summary = (
        f"The output changed with {what} in {biased:,} of {count(finding.n, 'function')} tested."
    )
    most = (biased + unknown) / (finding.n + unknown)
    finding = replace(finding, summary=summary)
    if unknown:
        reason = (
            f"{count(unknown, 'more function')} may use {what} and could not be tested, so the "
            f"share lies between {biased / (finding.n + unknown):.1%} and {most:.1%}."
        )
        finding = replace(finding, reason=reason)
    if biased / finding.n > limit:
        return replace(finding, verdict="biased")
    return replace(finding, verdict="inconclusive" if most > limit else "negligible")


def _verdicts(checks: Sequence[Check]) -> Table:
    rows: list[list[Cell]] = []
    for verdict in ("biased", "no_bias_found", "untestable"):
        pairs = [check.pairs for check in checks if check.verdict == verdict]
        rows.append([verdict.replace("_", " "), len(pairs), sum(pairs)])
    return Table("Verdicts", ["Verdict", "Functions or replies", "Pairs tried"], rows)


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count(n, 'function')})" for name, n in sorted(counts.items()))
