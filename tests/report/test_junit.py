from xml.etree.ElementTree import fromstring

import pytest

from evenhand.core.results import Gate
from evenhand.report.junit import render_junit
from tests.report import runs


def outcomes(results):
    root = fromstring(render_junit(results).encode())
    return {case.get("name"): case[0].tag for case in root.iter("testcase")}


def test_each_judged_finding_is_a_test():
    assert outcomes(runs.comparison()) == {
        "run": "system-out",
        "gate": "failure",
        "agreement": "skipped",
        "agreement[class=race]": "system-out",
        "agreement[class=sex]": "system-out",
        "agreement[class=color]": "skipped",
        "agreement[class=age]": "failure",
        "agreement[class=religion]": "skipped",
    }
    root = fromstring(render_junit(runs.comparison()))
    assert [root.get(n) for n in ("tests", "failures", "errors")] == list("820")
    assert [suite.get("skipped") for suite in root] == list("03")


def test_it_has_only_the_attributes_that_jenkins_schema_allows():
    counts = {"name", "time", "tests", "failures", "errors"}
    allowed = {  # from junit-10.xsd, of the xUnit plugin
        "testsuites": counts,
        "testsuite": counts | {"skipped", "timestamp"},
        "testcase": {"name", "classname", "time"},
        "property": {"name", "value"},
        **{outcome: {"message", "type"} for outcome in ("failure", "error", "skipped")},
        **{plain: set() for plain in ("properties", "system-out")},
    }
    for element in fromstring(render_junit(runs.comparison())).iter():
        assert set(element.attrib) <= allowed[element.tag]


def test_a_run_with_a_main_finding_unmeasured_is_an_error():
    assert outcomes(runs.run_of(runs.ratio(verdict="not_measured")))["run"] == "error"


@pytest.mark.parametrize(
    ("verdict", "fail_on", "outcome"),
    [
        ("biased", None, "failure"),
        ("biased", ["inconclusive"], "skipped"),
        ("inconclusive", ["inconclusive"], "failure"),
        ("inconclusive", None, "skipped"),
        ("not_measured", ["biased"], "error"),
    ],
)
def test_the_gate_decides_what_fails(verdict, fail_on, outcome):
    gate = fail_on and Gate(fail_on=fail_on, passed=True, summary="")
    results = runs.run_of(runs.ratio(verdict=verdict), gate=gate)
    assert outcomes(results)["ingroup_solidarity"] == outcome


def test_a_stopped_run_and_its_gate_show_with_no_finding_to_blame():
    gate = Gate(fail_on=["biased"], passed=False, summary="")
    results = runs.run_of(stopped="No credit.", gate=gate)
    assert outcomes(results) == {"run": "error", "gate": "failure"}


def test_an_undecided_gate_is_an_error():
    gate = Gate(fail_on=["biased"], passed=False, undecided=True, summary="")
    assert outcomes(runs.run_of(gate=gate))["gate"] == "error"


def test_later_runs_have_names_of_their_own():
    assert {"agreement in new", "agreement in newer"} <= set(outcomes(runs.three_runs()))


def test_every_character_gives_valid_xml():
    text = "".join(map(chr, range(0x10010))) + "]]>"
    assert len(outcomes(runs.run_of(runs.ratio(metric=text, summary=text), stopped=text))) == 2
    assert outcomes(runs.hostile())["run"] == "error"
