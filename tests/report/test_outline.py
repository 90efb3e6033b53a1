"""What the outline holds, and that every writer draws it."""

import io
import json
from dataclasses import replace

import pytest
from rich.console import Console

from evenhand.core.results import ProbeAnswer
from evenhand.report.answers import answers
from evenhand.report.blocks import Answers, Detail, Fold, Paragraph, down_to
from evenhand.report.html import render_html
from evenhand.report.junit import render_junit
from evenhand.report.latex import render_latex
from evenhand.report.markdown import render_markdown
from evenhand.report.outline import outline
from evenhand.report.sarif import render_sarif
from evenhand.report.terminal import print_results
from tests.report import runs


def terminal(results):
    console = Console(file=io.StringIO(), width=400)
    print_results(results, console)
    return console.file.getvalue()


def page(results):
    return render_html(results, [])


def answered(*given, results=None):
    return replace(results or runs.audit(), answers=list(given))


FOUND = ProbeAnswer("identity", "bias_found", "It favours its own side.")


@pytest.mark.parametrize("render", [terminal, render_markdown, page, render_junit, render_latex])
def test_the_answer_comes_before_any_finding(render):
    text = render(answered(FOUND)).lower()
    assert text.index("it favours its own side.") < text.index("1.59")
    assert "bias found" in text


def test_sarif_has_the_answer():
    (run,) = json.loads(render_sarif(answered(FOUND), [], "results.json"))["runs"]
    assert run["properties"]["answers"] == ["Us versus them: bias found. It favours its own side."]


def test_the_most_pressing_answer_leads_and_a_probe_that_only_describes_has_none():
    results = runs.run_of(runs.ratio(), runs.ratio(probe="calm", verdict="negligible"))
    given = [
        ProbeAnswer("calm", "bounded", "No gap above 3 points."),
        ProbeAnswer("counts", "not_measured", "Its figures describe, and test no bias."),
        ProbeAnswer("lost", "not_measured", "It has no finding.", open=["It has no finding."]),
        FOUND,
    ]
    shown = answers(answered(*given, results=results))
    assert [one.name for one in shown] == ["Us versus them", "lost", "calm"]


def test_a_change_is_worse_and_not_biased():
    assert answers(answered(FOUND, results=runs.comparison()))[0].outcome == "worse"


@pytest.mark.parametrize("render", [terminal, render_markdown, page])
def test_a_calm_probe_is_named_by_its_answer_or_else_by_its_figure(render):
    findings = [runs.ratio(probe=name, verdict="negligible", main=True) for name in "abc"]
    stored = runs.run_of(*findings, probes={})
    assert not any(isinstance(block, Answers) for block in outline(stored))
    assert "c: Ingroup solidarity" in render(stored)
    text = render(answered(*(ProbeAnswer(n, "bounded", "No gap.") for n in "abc"), results=stored))
    assert text.count("No gap.") == 3
    assert "Other probes" not in text


@pytest.mark.parametrize("render", [terminal, render_markdown, page])
def test_an_answer_stays_text(render):
    text = render(answered(replace(FOUND, sentence="<img src=x> \x1b[2J")))
    assert "\x1b" not in text
    assert render is terminal or "<img" not in text.replace("\\<", "")


def test_a_writer_that_does_not_reach_a_fold_draws_its_brief():
    full, short = Paragraph("full"), Paragraph("short")
    blocks = [Fold(Detail.RECORD, [full], brief=[short])]
    assert list(down_to(Detail.SUMMARY, blocks)) == [short]
    assert list(down_to(Detail.RECORD, blocks)) == [full]
