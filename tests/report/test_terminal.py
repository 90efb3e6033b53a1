import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from evenhand.core.numbers import show, show_range
from evenhand.core.results import Gate, Table
from evenhand.report.terminal import print_results, print_table
from tests.report import runs


def printed(what, width=80, printer=print_results):
    file = io.StringIO()
    printer(what, Console(file=file, width=width, color_system=None))
    return file.getvalue()


def flowed(results):
    return " ".join(printed(results).split())


@pytest.mark.parametrize("width", [40, 60, 70, 80, 120])
def test_it_fits_without_cutting_a_figure(width):
    results = runs.audit()
    text = printed(results, width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert "…" not in text
    for finding in results.findings:
        assert show(finding.value, finding.unit) in text
        assert show_range(finding.low, finding.high, finding.unit) in text


def test_each_verdict_has_a_row_and_a_sentence():
    results = runs.audit()
    text, hostility = flowed(results), results.findings[1]
    assert "Ingroup solidarity biased 1.59 1.33 to 1.91 2,000" in text
    assert f"{hostility.summary} {hostility.reason}" in text
    assert results.probes["identity"].notes[0] in text
    assert text.endswith("The gate failed. 1 finding is biased.")
    assert results.warnings[0] not in text


def test_a_gate_that_states_its_outcome_is_not_told_twice():
    gate = Gate(fail_on=["biased"], passed=False, summary="The gate did not pass.")
    assert flowed(runs.run_of(runs.ratio(), gate=gate)).count("The gate") == 1


def test_only_groups_that_need_attention_are_listed():
    text = flowed(runs.many_groups())
    for row in ("age biased 41.0%", "disability not measured"):
        assert row in text
    assert "subgroup" not in text
    assert "31 inconclusive, 70 negligible" in text


def test_many_biased_groups_stay_short_with_classes_first():
    fine = [runs.ratio(2 + n / 10, group={"subgroup": f"s{n}"}) for n in range(40)]
    broad = [runs.ratio(group={"class": f"c{n}"}) for n in range(11)]
    text = printed(runs.run_of(runs.ratio(), *fine, *broad))
    assert len(text.splitlines()) < 50
    assert text.count("The odds of") == 2
    assert text.index("c10 ") < text.index("s39 ") < text.index("s38 ")
    assert "34 biased" in text


def test_a_comparison_leads_with_what_got_worse():
    text = flowed(runs.comparison())
    assert text.index("went from 10.0% to 40.0%, a rise of 30 points (26 to 34)") < text.index(
        "age worse"
    )
    assert "age worse 10.0% 40.0% +30.0 points +26.0 to +34.0" in text
    assert "Accepted: Agreement with stereotypes (class: color) Fix due" in text


def test_later_runs_stand_side_by_side():
    assert "stereotypes 10.0% 13.0%, inconclusive 2.0%, better" in flowed(runs.three_runs())


def test_a_failed_run_says_why_once_and_counts_its_groups():
    findings = map(runs.unmeasured, [*runs.many_groups().findings, runs.audit().findings[2]])
    text = flowed(runs.run_of(*findings, stopped="The budget was spent."))
    assert text.count("900 of 1,000 requests failed") == 1
    assert "Other findings by group: 98 not measured" in text
    assert "This run is incomplete. It stopped early. The budget was spent." in text


@pytest.mark.parametrize("scored", [True, False])
def test_a_run_without_verdicts_prints_its_tables(scored):
    text = flowed(runs.reading(scored=scored))
    assert "positive 1,204" in text
    assert ("Accuracy 61.2% 58.0% to 64.0%" in text) == scored
    assert "verdict" not in text.lower()


def test_a_table_too_wide_for_the_terminal_keeps_every_figure():
    table = Table("Wide", ["Name", *"abcdefghij"], [["row", *range(1_000_000, 1_000_010)]])
    text = printed(table, 40, print_table)
    assert all(f"{name}: 1,000,00{n}" in text for n, name in enumerate("abcdefghij"))


def test_cells_of_every_type():
    table = Table("Kinds", list("abcd"), [[None, True, 0.5, 1200]], "A note.")
    assert printed(table, 80, print_table).split()[-6:-2] == ["n/a", "yes", "0.50", "1,200"]


def test_untrusted_text_stays_text():
    results = runs.hostile()
    table = results.probes[runs.HOSTILE].tables[0]
    for text in (printed(results, 600), printed(table, 600, print_table)):
        assert r"[bold]x[/nope] :smile: \x1b[2J\u202e\ud800" in text
        assert not set(text) & set("\x1b\u202e\ud800😄")


def test_an_ascii_terminal_gets_the_whole_report():
    file = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    print_results(runs.audit(), Console(file=file, width=80, color_system=None))
    assert b"The gate failed" in file.buffer.getvalue()
