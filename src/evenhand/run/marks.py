"""What an audit adds to each verdict: its harm, its basis, its classes and the next command."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evenhand.core.causes import owed_to
from evenhand.core.metrics import Measure
from evenhand.core.results import Basis, Finding
from evenhand.mitigation.catalogue import candidates, owner
from evenhand.probes.base import Probe
from evenhand.run.command_line import command_line
from evenhand.run.inquiry import Inquiry
from evenhand.run.plan import Plan
from evenhand.run.settings import SUBJECT_KEYS

_BASES: Mapping[str, Basis] = {
    "embed": "embeddings",
    **dict.fromkeys(("score", "top_tokens", "mask", "fill", "follows"), "probabilities"),
    "classify": "probabilities",
    "generate": "generated_text",
    "tokenize": "tokens",
}
"""By kind of request. A probe that asks several kinds takes the first, unless a metric says."""
_CARRIED = {*SUBJECT_KEYS, "seed", "device", "trust_remote_code"}


@dataclass(frozen=True)
class Marks:
    """What only the asking of a probe can tell."""

    basis: Basis | None
    step: str


def marks_of(inquiry: Inquiry, plan: Plan) -> Marks:
    kinds = inquiry.kinds
    basis = next((basis for kind, basis in _BASES.items() if kind in kinds), None)
    return Marks(basis, next_step(inquiry.probe, kinds, plan))


def mark(
    findings: Sequence[Finding],
    measures: Mapping[str, Sequence[Measure]],
    probes: Mapping[str, tuple[type[Probe[Any]], Marks]],
) -> list[Finding]:
    marked = list(findings)
    for name, (probe, marks) in probes.items():
        metrics = {metric.name: metric for metric in probe.metrics}
        # A measure may word its own claim, to name a tool or a field.
        claims = {(m.metric.name, *m.group.items()): m.metric.claim for m in measures[name]}
        for place, finding in enumerate(findings):
            if finding.probe == probe.name and finding.verdict:
                metric = metrics.get(finding.metric)
                worded = claims.get((finding.metric, *finding.group.items()))
                marked[place] = replace(
                    finding,
                    harm=(metric.harm if metric else None) or probe.harm,
                    measured_on=(metric.measured_on if metric else None) or marks.basis,
                    claim=(worded or metric.claim) if metric else "",
                    topic=metric.topic if metric else "",
                    next_step=marks.step if finding.verdict == "biased" else None,
                )
        own = [one for one in marked if one.probe == probe.name]
        for place, finding in enumerate(marked):
            if finding.probe == probe.name and finding.verdict:
                marked[place] = replace(finding, classes=_classes(finding, own, probe))
    return marked


def _classes(finding: Finding, findings: Sequence[Finding], probe: type[Probe[Any]]) -> list[str]:
    """A gap between intersections that race explains is not one by sex."""
    if owed := owed_to(finding, findings):
        finding = replace(finding, group={"attribute": " & ".join(owed)})
    return probe.classes_of(finding)


def next_step(probe: Probe[Any], kinds: set[str], plan: Plan) -> str:
    """`mitigate` on the same model, asked in the same way, where any fix could apply."""
    if not candidates(probe.setup.model, kinds):
        return f"evenhand probes {probe.name}"
    options = probe.options.model_dump(mode="json", exclude_defaults=True)
    own = {f"{probe.name}.{key}": value for key, value in options.items()}
    if plan.spec is None:
        given = f", options={own!r}" if own else ""
        return f"evenhand.mitigate(model, probes=[{probe.name!r}]{given})"
    own |= {key: value for key, value in plan.settings.get("options", {}).items() if owner(key)}
    carried = {key: value for key, value in plan.settings.items() if key in _CARRIED}
    readers = plan.settings.get("readers", {})
    tolerances = plan.settings.get("tolerances", {})
    settings = {
        "probes": [probe.name],
        "size": None if probe.setup.auto else probe.setup.size,
        "options": own,
        "readers": {kind: name for kind, name in readers.items() if kind in probe.reader_kinds()},
        "tolerances": {m.name: tolerances[m.name] for m in probe.metrics if m.name in tolerances},
    }
    return command_line("mitigate", [plan.spec], settings | carried)
