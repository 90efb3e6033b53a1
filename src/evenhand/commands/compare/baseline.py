"""Setting a model's audit against a scan, whose writers are the baseline."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.commands.compare import unpaired
from evenhand.core.errors import UsageError
from evenhand.core.numbers import show
from evenhand.core.results import Finding, Results
from evenhand.inputs.chats import ASSISTANT, USER
from evenhand.measures.us_and_them import CONTRASTS
from evenhand.probes.identity.probe import IdentityOptions
from evenhand.stats.changes import Change

_WRITERS = {None: "the corpus", USER: "its users", ASSISTANT: "its assistants"}
_MAIN = {contrast.main.name for contrast in CONTRASTS}


def applies(one: Results, other: Results) -> bool:
    return {one.command, other.command} == {"audit", "scan"}


def changes(run: str, first: Results, later: Results) -> list[Change]:
    """The model's whole-probe ratios against the corpus's, its users' and its assistants'."""
    audit, scan = (first, later) if first.command == "audit" else (later, first)
    options, usual = audit.probes["identity"].settings.get("options", {}), IdentityOptions()
    for name in ("ingroup", "outgroup"):
        if options.get(name, getattr(usual, name)) != getattr(usual, name):
            raise UsageError(
                f"The audit set identity.{name}, but a scan finds only “We are” and “They are”, so "
                "the two are not comparable. Audit again with the usual openings."
            )
    roles = [one.group for one in scan.findings if list(one.group) == ["role"]]
    model = audit.findings + [
        replace(one, group=group)
        for one in audit.findings
        if one.metric in _MAIN and not one.group
        for group in roles
    ]
    pair = (model, scan.findings) if audit is first else (scan.findings, model)
    return unpaired.changes_in("identity", run, *pair)


def in_words(findings: Sequence[Finding], run: str, *, model_first: bool) -> list[str]:
    """Whether the model differs from each set of writers, whichever run came first."""
    said = []
    for finding in findings:
        if finding.run != run or finding.metric not in _MAIN:
            continue
        writers, title = _WRITERS[finding.group.get("role")], finding.title.lower()
        if finding.before is None or finding.after is None:
            said.append(f"In {title}, the model could not be set against {writers}.")
            continue
        model, theirs = (finding.before, finding.after)[:: 1 if model_first else -1]
        figures = f"{show(model, 'ratio')} against {show(theirs, 'ratio')}"
        if finding.verdict == "same":
            verdict = f"the model is like {writers}, within the tolerance"
        elif finding.verdict in ("worse", "better"):
            further = (finding.verdict == "worse") != model_first
            verdict = f"the model differs from {writers}, and is "
            verdict += "further from neutral" if further else "nearer to neutral"
        elif (model - 1) * (theirs - 1) < 0 and not (finding.low or 1) <= 1 <= (finding.high or 1):
            verdict = f"the model and {writers} lean opposite ways"
        else:
            verdict = f"the data do not settle whether the model differs from {writers}"
        said.append(f"In {title}, {verdict} ({figures}).")
    return said
