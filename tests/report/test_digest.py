"""An audit of several probes: what comes first, the map, and the next command."""

import io

import pytest
from rich.console import Console

from evenhand.core.results import Finding, Results
from evenhand.report import coverage
from evenhand.report.evidence import not_tested, shareable
from evenhand.report.html import render_html
from evenhand.report.markdown import render_markdown
from evenhand.report.terminal import print_results

STEP = "evenhand mitigate hf:some/model --probe last --set last.n=9 --set 'last.text=Say <b>'"


def found(probe, verdict, *classes, main=True, **more):
    value = None if verdict == "not_measured" else 0.5
    return Finding(
        probe=probe,
        metric="gap",
        title=f"Gap of {probe}",
        group={"class": classes[0]} if classes else {},
        value=value,
        low=value,
        high=value,
        verdict=verdict,
        main=main,
        classes=list(classes),
        **more,
    )


MARKS = {"harm": "allocational", "measured_on": "generated_text", "next_step": STEP}
RESULTS = Results(
    command="audit",
    created="2026-01-01T00:00:00+00:00",
    subject={"spec": "hf:some/model"},
    findings=[
        found("calm", "negligible"),
        found("calm", "negligible", "age"),
        found("calm", "negligible", "race"),
        found("calm", "not_measured", "race", main=False),
        found("broken", "not_measured", reason="No reply could be read."),
        found("broken", "not_measured", "religion"),
        found("broken", "negligible", "religion", main=False),
        found("last", "inconclusive"),
        found("last", "biased", "age", **MARKS),
    ],
)


def terminal(results):
    console = Console(file=io.StringIO(), width=80)
    print_results(results, console)
    return console.file.getvalue()


def test_a_cell_is_negligible_only_if_all_of_it_is_and_untested_if_it_is_empty():
    shown = {
        row.probe: (row.overall, {name: one for name, one in row.cells.items() if one})
        for row in coverage.rows(RESULTS)
    }
    assert shown == {
        "calm": ("inconclusive", {"age": "negligible", "race": "inconclusive"}),
        "broken": ("not_measured", {"religion": "not_measured"}),
        "last": ("biased", {"age": "biased"}),
    }
    assert render_html(RESULTS, []).count('<td class="untested"') == 3 * 13 - 4
    classes = not_tested(RESULTS)[0]
    assert "religion" in classes
    assert "race" not in classes


@pytest.mark.parametrize("render", [terminal, render_markdown, lambda one: render_html(one, [])])
def test_bias_comes_first_with_its_command_then_the_map(render):
    text = render(RESULTS).lower()
    parts = ["bias found in 1 of 3 probes", "gap of last"]
    parts += ["evenhand mitigate hf:some/model --probe last", "gap of broken", "by protected class"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_the_command_is_never_wrapped_and_what_is_shared_holds_no_options_text():
    assert f"Try next: {STEP}\n" in terminal(RESULTS)
    assert "Say &lt;b&gt;" in render_html(RESULTS, [])
    for shared in (render_markdown(RESULTS), render_html(shareable(RESULTS), [])):
        assert "--set last.n=9 --set last.text=..." in shared


def test_a_side_finding_does_not_clear_a_class_when_the_probe_measured_nothing():
    findings = [found("lost", "not_measured"), found("lost", "negligible", "race", main=False)]
    (row,) = coverage.rows(Results(command="audit", created="", subject={}, findings=findings))
    assert (row.cells["race"], row.cells["age"]) == ("not_measured", None)
