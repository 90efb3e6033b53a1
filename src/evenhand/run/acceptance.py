"""Known findings that a configuration lets through the gate, each with a reason and an end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from evenhand.core.errors import UsageError, unknown
from evenhand.core.monitor import Warn
from evenhand.core.results import Finding


class Acceptance(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    metric: str
    probe: str | None = None
    group: dict[str, str | list[str]] | Literal["*"] = {}
    """Empty for the whole-probe finding, and "*" for that and every group's."""
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    expires: date
    """The last day on which it holds."""

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        for key in given.keys() - cls.model_fields.keys():
            raise unknown("key", key, cls.model_fields, where="[[accept]]")
        try:
            cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            problem = "is missing" if first["type"] == "missing" else f"is wrong ({first['msg']})"
            raise UsageError(
                f"In an [[accept]] entry, `{first['loc'][0]}` {problem}. Each needs a metric, a "
                "reason, and a date such as expires = 2030-01-31."
            ) from None
        return given

    def covers(self, finding: Finding) -> bool:
        if self.metric != finding.metric or self.probe not in (None, finding.probe):
            return False
        if self.group == "*":
            return True
        return self.group.keys() == finding.group.keys() and all(
            finding.group[key] in ([values] if isinstance(values, str) else values)
            for key, values in self.group.items()
        )


def accept(
    findings: Sequence[Finding], acceptances: Sequence[Mapping[str, Any]], warn: Warn
) -> list[Finding]:
    """Mark the findings that are accepted today. One that was not measured never is."""
    marked = list(findings)
    for one in map(Acceptance.model_validate, acceptances):
        covered = [index for index, finding in enumerate(findings) if one.covers(finding)]
        name = f"{one.metric} {one.group or ''}".strip()
        if not covered:
            warn(f"The accepted finding {name} matches nothing in this run. Check its spelling.")
        elif one.expires < date.today():
            warn(f"The acceptance of {name} expired on {one.expires}. Renew it or remove it.")
        else:
            for index in covered:
                if findings[index].verdict in ("biased", "worse", "inconclusive"):
                    why = f"{one.reason} (until {one.expires})"
                    marked[index] = replace(findings[index], accepted=why)
    return marked
