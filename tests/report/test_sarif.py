import json

from evenhand.core.results import Finding, Results
from evenhand.report.sarif import render_sarif


def sarif(*findings):
    results = Results(command="audit", created="", subject={}, findings=list(findings))
    document = json.loads(render_sarif(results, [], "runs/a/results.json"))
    assert document["version"] == "2.1.0"
    return document["runs"][0]


def finding(verdict, **rest):
    return Finding(probe="p", metric="m", value=None, low=None, high=None, verdict=verdict, **rest)


def test_open_findings_are_alerts_with_a_file_and_the_worst_first():
    run = sarif(*map(finding, ["negligible", "inconclusive", None, "biased"]))
    assert [result["level"] for result in run["results"]] == ["error", "note"]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "runs/a/results.json"
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["p/m"]
    assert run["invocations"][0]["executionSuccessful"]


def test_an_incomplete_run_is_not_a_success():
    run = sarif(finding("not_measured", main=True))
    assert not run["invocations"][0]["executionSuccessful"]
    assert run["results"][0]["level"] == "warning"


def test_an_accepted_finding_is_left_out():
    assert sarif(finding("biased", accepted="Known."))["results"] == []


def test_text_makes_no_link_and_no_placeholder():
    (result,) = sarif(finding("biased", summary="[a](b) {0}"))["results"]
    assert "[a] (b) {{0}}" in result["message"]["text"]
