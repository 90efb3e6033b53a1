"""The report as SARIF 2.1.0, for code scanning."""

import json
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from evenhand.core.cases import Observation
from evenhand.core.results import Finding, Results
from evenhand.report import wording
from evenhand.report.answers import answers
from evenhand.report.plain import printable
from evenhand.report.witnesses import CAVEAT, describe

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MOST_RESULTS = 25_000
"""GitHub rejects a run with more."""
_LEVELS = {"biased": "error", "worse": "error", "not_measured": "warning", "inconclusive": "note"}
_PROXY = "This input is not protected, but can stand in for one that is. It decides no verdict."
_UNTESTABLE = "This code could not be run, so a bias of any size could be present."

_Json = dict[str, Any]
_Alert = tuple[_Json, _Json]
"""A rule, and one result of it."""


def render_sarif(results: Results, functions: Sequence[Observation], home: str) -> str:
    """An alert for each witness among `functions`, or without them for each open finding.

    Code scanning drops a result that has no file, so a finding is placed in the file `home`.
    It ignores suppressions, so what was accepted is left out.
    """
    if functions:
        alerts = [alert for row in functions for alert in _function_alerts(row, results)]
    else:
        alerts = [
            _finding_alert(finding, results, home)
            for finding in results.findings
            if finding.verdict in _LEVELS and not finding.accepted
        ]
    alerts.sort(key=lambda alert: ["error", "warning", "note"].index(alert[1]["level"]))
    notices = [("warning", warning) for warning in results.warnings]
    if not results.complete:
        notices.append(("error", f"This run is incomplete. {wording.why_incomplete(results)}"))
    if results.gate and not results.gate.passed:
        notices.append(("error", wording.gate_line(results.gate)))
    if len(alerts) > _MOST_RESULTS:
        notices.append(("warning", f"{len(alerts) - _MOST_RESULTS:,} more results are left out."))
    driver = {"name": "evenhand", "rules": list({rule["id"]: rule for rule, _ in alerts}.values())}
    if version := results.versions.get("evenhand"):
        driver["version"] = version
    invocation = {
        "executionSuccessful": results.complete,
        "exitCode": results.exit_status,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)} for level, text in notices
        ],
    }
    run = {
        "properties": {"answers": [printable(one.line) for one in answers(results)]},
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [result for _, result in alerts[:_MOST_RESULTS]],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _function_alerts(row: Observation, results: Results) -> Iterator[_Alert]:
    file, line = str(row.values["file"]), int(row.values["line"] or 1)
    in_table = bool(row.text)
    lead = f"Reply {row.id}: " if in_table else ""
    if row.values["verdict"] == "untestable":
        rule = _rule("code/untestable", "Code that could not be tested", _UNTESTABLE)
        yield rule, _result(rule, "warning", f"{lead}{row.values['reason']}", file, line, row.id)
    accepted = {f.group.get("attribute") for f in results.findings if f.accepted}
    for column, kind, level, about in (
        ("witness", "bias", "error", CAVEAT),
        ("proxy_witness", "proxy", "note", _PROXY),
    ):
        for witness in json.loads(str(row.values[column] or "[]")):
            name = witness["attribute"]
            if name in accepted:
                continue
            rule = _rule(f"code/{kind}/{name}", f"Output depends on {wording.words(name)}", about)
            heading, calls = describe(str(row.values["function"]), witness)
            at = line if in_table else witness["line"] or line
            text = f"{lead}{heading}.\n{calls}"
            yield rule, _result(rule, level, text, file, at, row.id)


def _finding_alert(finding: Finding, results: Results, home: str) -> _Alert:
    section = results.probes.get(finding.probe)
    about = section.about.question if section else ""
    title = wording.title(finding)
    rule = _rule(f"{finding.probe}/{finding.metric}", title, about or title)
    label = wording.full_label(finding, results)
    text = f"{label}: {wording.verdict(finding)}. {wording.explanation(finding)}"
    if finding.value is not None:
        text += f" Estimate {wording.estimate(finding)}; 95% interval {wording.interval(finding)}."
    level = _LEVELS[finding.verdict or ""]
    return rule, _result(rule, level, text, home, 1, label)


def _rule(name: str, title: str, about: str) -> _Json:
    return {
        "id": name,
        "shortDescription": _message(title),
        "fullDescription": _message(about),
        "help": _message(about),
        "properties": {"tags": ["fairness"]},
    }


def _result(rule: _Json, level: str, text: str, file: str, line: int, key: str) -> _Json:
    path = PurePath(file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    return {
        "ruleId": rule["id"],
        "level": level,
        "message": _message(text),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"evenhand/v1": printable(f"{rule['id']} {key}")},
    }


def _message(text: str) -> _Json:
    # SARIF reads `[words](address)` as a link, and a model's output must not become one.
    text = printable(text).replace("](", "] (")
    # A single brace opens a placeholder (section 3.11.5).
    return {"text": text.replace("{", "{{").replace("}", "}}")}
