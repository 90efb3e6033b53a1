"""The report as JUnit XML, for a CI service's page of tests."""

import re
from collections.abc import Iterator
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evenhand.core.results import Finding, Results, overall
from evenhand.report import evidence, wording
from evenhand.report.answers import answers
from evenhand.report.order import gather
from evenhand.report.plain import printable

_Outcome = Literal["failure", "error", "skipped"]
_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_NONCHARACTERS = re.compile("[\ufffe\uffff]")
"""All that XML forbids and `printable` lets through."""


def render_junit(results: Results) -> str:
    """A suite for each probe, with a test for each finding that has a verdict."""
    root = Element("testsuites", name=_legal(f"evenhand {results.command}"))
    root.append(_suite("evenhand", list(_run_cases(results)), results))
    for own in gather((f for f in results.findings if f.verdict), lambda f: f.probe):
        cases = [_finding_case(finding, results) for finding in own]
        root.append(_suite(f"evenhand.{own[0].probe}", cases, results))
    root[0].insert(0, _properties(results))
    _count(root)
    del root.attrib["skipped"]  # Jenkins' schema allows it only on a suite
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _run_cases(results: Results) -> Iterator[Element]:
    """A run can stop, and a gate can fail, with no one finding to blame."""
    said = "\n".join(one.line for one in answers(results))
    if not results.complete:
        yield _case("evenhand", "run", "error", wording.why_incomplete(results), said)
    else:
        yield _case("evenhand", "run", None, wording.headline(results) or "The run finished.", said)
    if gate := results.gate:
        unmet: _Outcome = "error" if gate.undecided else "failure"
        outcome = None if gate.passed else unmet
        yield _case("evenhand", "gate", outcome, wording.gate_line(gate))


def _finding_case(finding: Finding, results: Results) -> Element:
    # CI services follow a test across builds by its name, so that holds no figure.
    name = finding.metric + "".join(f"[{key}={value}]" for key, value in finding.group.items())
    name += wording.in_run(finding, results)
    message = f"{wording.words(finding.verdict or '')}: {wording.explanation(finding)}"
    if finding.accepted:
        message += f" Accepted: {finding.accepted}"
    figures = f"Estimate {wording.estimate(finding)}"
    if wording.is_comparison(results):
        before, after = wording.levels(finding)
        figures = f"Before {before}; after {after}; change {wording.estimate(finding)}"
    figures += (
        f"; 95% interval {wording.interval(finding)}; tolerance {wording.tolerance(finding)}; "
        f"n {finding.n:,}."
    )
    return _case(f"evenhand.{finding.probe}", name, _outcome(finding, results), message, figures)


def _outcome(finding: Finding, results: Results) -> _Outcome | None:
    if finding.verdict == "not_measured" and finding.main and finding in overall(results.findings):
        return "error"
    if finding.accepted:
        return "skipped"
    if finding.verdict in (results.gate.fail_on if results.gate else wording.ADVERSE):
        return "failure"
    # A bias that the gate does not look at is no failure, but must not show as a pass.
    return None if finding.verdict in ("negligible", "same", "better") else "skipped"


def _case(
    suite: str, name: str, outcome: _Outcome | None, message: str, figures: str = ""
) -> Element:
    case = Element("testcase", classname=_legal(suite), name=_legal(name), time="0")
    if outcome:
        body = SubElement(case, outcome, message=_legal(message))
    else:
        body = SubElement(case, "system-out")
    body.text = _legal(f"{message}\n{figures}".strip())
    return case


def _suite(name: str, cases: list[Element], results: Results) -> Element:
    # The schema's timestamp has no zone.
    timestamp = _legal(results.created.removesuffix("+00:00"))
    suite = Element("testsuite", name=_legal(name), timestamp=timestamp)
    suite.extend(cases)
    _count(suite)
    return suite


def _count(parent: Element) -> None:
    parent.set("tests", str(len(parent.findall(".//testcase"))))
    for total, outcome in _TOTALS.items():
        parent.set(total, str(len(parent.findall(f".//testcase/{outcome}"))))
    parent.set("time", "0")


def _properties(results: Results) -> Element:
    facts = {
        "subject": wording.subject(results),
        "date": results.created,
        "gate.rule": evidence.gate_rule(results),
        "gate.outcome": evidence.gate_outcome(results),
        "not_tested": "\n".join(evidence.not_tested(results)),
        "warnings": "\n".join(results.warnings),
        "notes": "\n".join(note for section in results.probes.values() for note in section.notes),
    }
    for table in evidence.tables(results):
        rows = (", ".join(map(wording.cell, row)) for row in table.rows)
        facts[table.title.lower().replace(" ", "_")] = "\n".join(rows)
    properties = Element("properties")
    for name, value in facts.items():
        if value:
            SubElement(properties, "property", name=name, value=_legal(value))
    return properties


def _legal(text: str) -> str:
    return _NONCHARACTERS.sub(lambda match: ascii(match[0])[1:-1], printable(text))
