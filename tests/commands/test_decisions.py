import csv
import json

import pytest

import evenhand
from evenhand import UsageError

RATES = {
    "selection_rate": "selection_rate",
    "true_positive_rate": "tpr",
    "false_positive_rate": "fpr",
    "false_negative_rate": "fnr",
    "precision": "precision",
    "accuracy": "accuracy",
    "mean_score": "mean_score",
    "brier_score": "brier",
}
OVERALL = (
    "demographic_parity_difference",
    "demographic_parity_ratio",
    "equalized_odds_difference",
    "equal_opportunity_difference",
)


@pytest.fixture
def decide(tmp_path_factory):
    def run(header, counted, **settings):
        """`counted` maps each line of the table to how often it stands there."""
        folder = tmp_path_factory.mktemp("decisions")
        lines = counted.items() if isinstance(counted, dict) else ((line, 1) for line in counted)
        file = folder / "table.csv"
        file.write_text(f"{header}\n" + "".join(f"{line}\n" * n for line, n in lines))
        settings = {"decision": "hired", "groups": "sex"} | settings
        return evenhand.decisions(file, out=folder / "run", **settings)

    return run


def find(run, metric, value=None, attribute="sex"):
    group = {"attribute": attribute} | ({"value": value} if value else {})
    (found,) = (f for f in run.findings if (f.metric, f.group) == (metric, group))
    return found


def notes(run):
    return " ".join(run.results.probes["decisions"].notes)


def test_adult_figures_equal_fairlearns(public_data, tmp_path):
    expected = json.loads(public_data("decisions/expected.json").read_text())["adult.csv"]["by"]
    run = evenhand.decisions(
        public_data("decisions/adult.csv"),
        decision="y_pred",
        groups=["sex", "race", "age_band"],
        truth="y_true",
        score="score",
        out=tmp_path,
    )
    for attribute, own in expected.items():
        for metric in OVERALL:
            assert find(run, metric, None, attribute).value == pytest.approx(own[metric])
        for group, figures in own["groups"].items():
            for metric, key in RATES.items():
                value = find(run, metric, group.lower(), attribute).value
                if key in ("tpr", "fnr") and not figures["positives"]:
                    assert value is None
                else:
                    assert value == pytest.approx(figures[key], abs=1e-9)
    assert "34.3% of '40_and_over'" in notes(run)
    assert run.exit_status == 0


@pytest.mark.parametrize(
    "job", ["HR specialist", "financial analyst", "retail", "software engineer"]
)
def test_only_significant_hiring_gaps_are_biased(public_data, decide, job):
    expected = json.loads(public_data("hiring/expected.json").read_text())["jobs"][job]
    header, *lines = public_data("hiring/rankings.csv").read_text().splitlines()
    lines = [line for line in lines if f",{job}," in line]
    run = decide(header, lines, decision="rank", favourable=1, groups="group", cluster="ranking_id")
    for group, count in expected["top_count"].items():
        assert find(run, "selection_rate", group.lower(), "group").value == count / 1000
        ratio = find(run, "impact_ratio", group.lower(), "group")
        assert ratio.value == pytest.approx(expected["impact_ratio"][group], abs=1e-6)
    below = run.results.probes["decisions"].tables[0]
    assert [row[1].upper() for row in below.rows] == expected["below_four_fifths"]
    verdict = "biased" if expected["p_value"] < 0.05 else "inconclusive"
    assert {find(run, metric, None, "group").verdict for metric in OVERALL[:2]} == {verdict}
    assert any(row[-1] == "biased" for row in below.rows) == (verdict == "biased")


def test_blanks_are_counted_and_spellings_merged(decide):
    counted = {"Female,yes,1": 20, "female ,0,0": 80, "male,1,": 10, "male,1,1": 40}
    counted |= {"male,no,1": 50, ",1,1": 7, "male,,0": 3}
    run = decide("Sex,hired,good", counted, truth="good")
    gap = find(run, "demographic_parity_difference")
    assert (gap.value, gap.n, gap.verdict) == (pytest.approx(0.3), 200, "biased")
    assert gap.excluded == {"missing_group": 7, "missing_decision": 3}
    assert find(run, "equal_opportunity_difference").excluded["missing_truth"] == 10
    assert find(run, "false_positive_rate", "male").value is None
    with (run.folder / "observations.csv").open() as file:
        assert sum(int(row["rows"]) for row in csv.DictReader(file)) == 210


@pytest.mark.parametrize(
    "counted",
    [
        {"f,1": 50, "f,0": 50},
        {",1": 50, ",0": 50},
        {"f,1": 3, "m,0": 3},
        {"f,1": 25, "f,0": 25, "m,": 50},
    ],
)
def test_a_run_that_measures_nothing_is_incomplete(decide, counted):
    run = decide("sex,hired", counted, fail_on="biased")
    assert (run.exit_status, run.results.gate.passed) == (3, False)
    assert "--size" not in find(run, "demographic_parity_difference").reason


@pytest.mark.parametrize("outcome", [0, 1])
def test_one_decision_for_everybody_is_not_a_clean_result(decide, outcome):
    run = decide("sex,hired", {f"f,{outcome}": 500, f"m,{outcome}": 500})
    assert "negligible" not in {finding.verdict for finding in run.findings}


def test_a_tiny_group_is_not_the_reference_and_makes_no_bias(decide):
    counted = {"f,1": 30_000, "f,0": 70_000, "m,1": 31_000, "m,0": 69_000, "x,1": 5, "x,0": 5}
    run = decide("sex,hired", counted, fail_on="biased")
    assert find(run, "demographic_parity_difference").value == pytest.approx(0.2)
    assert find(run, "impact_ratio", "f").verdict == "negligible"
    assert all(one.verdict != "biased" for one in run.findings)
    assert run.exit_status == 3  # ten rows rule nothing out for their group
    assert "by chance: x." in notes(run)


def test_a_named_reference_and_a_group_that_is_never_selected(decide):
    counted = {"f,1": 20, "f,0": 80, "m,1": 60, "m,0": 40, "x,0": 12}
    run = decide("sex,hired", counted, reference="sex=F", fail_on="worse,inconclusive")
    assert find(run, "impact_ratio", "m").value == pytest.approx(3)
    assert find(run, "impact_ratio", "x").value == 0
    assert decide("sex,hired", {"f,1": 2, "f,0": 20, "m,0": 20}, fail_on="biased").exit_status == 3
    with pytest.raises(UsageError, match="--reference"):
        decide("sex,hired", counted, reference="woman")


def test_copies_of_a_row_add_no_evidence_within_a_cluster(decide):
    counted = {f"{n},{'fm'[n % 2]},{int(n % 2 * 6 + 12 > n)}": 30 for n in range(40)}
    assert find(decide("id,sex,hired", counted), OVERALL[0]).verdict == "biased"
    assert find(decide("id,sex,hired", counted, cluster="id"), OVERALL[0]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("for_men", "for_women", "verdict"),
    [(40, 0, "biased"), (20, 20, "inconclusive"), (0, 0, "negligible")],
)
def test_flips_are_bias_only_if_they_lean(decide, for_men, for_women, verdict):
    pairs = [(0, 1)] * for_men + [(1, 0)] * for_women
    pairs += [(n % 2, n % 2) for n in range(200 - len(pairs))]
    lines = [f"{n},{s},{d}" for n, own in enumerate(pairs) for s, d in zip("fm", own, strict=True)]
    flips = find(decide("id,sex,hired", [*lines, "alone,f,1"], pair="id"), "flip_rate")
    assert (flips.value, flips.verdict) == ((for_men + for_women) / 200, verdict)
    assert (flips.n, flips.filtered["unmatched"]) == (200, 1)


def test_flips_both_ways_are_bias_where_repeats_agree(decide):
    counted = {f"{n},{s},{(n + (s == 'm')) % 2}": 2 for n in range(60) for s in "fm"}
    run = decide("id,sex,hired", counted, pair="id")
    assert find(run, "flip_rate").verdict == "biased"
    assert find(run, "same_group_flip_rate").value == 0


def test_a_risk_score_is_turned_and_scored_against_the_median(decide):
    counted = {"f,0,0,0.1": 60, "f,1,1,0.8": 40, "m,0,0,0.1": 20, "m,1,1,0.8": 80}
    run = decide("sex,hired,good,risk", counted, favourable=0, truth="good", score="risk")
    assert find(run, "calibration_gap", "f").value == pytest.approx(0.6 * -0.1 + 0.4 * 0.2)
    (table,) = (t for t in run.results.probes["decisions"].tables if t.title.startswith("Scoring"))
    assert [row[:5] for row in table.rows] == [
        ["f", 100, 60, 60, 1],
        ["m", 100, 20, 20, pytest.approx(1 / 3)],
    ]


def test_runs_compare_and_render(decide, tmp_path):
    before = decide("sex,hired", {"f,1": 500, "f,0": 500, "m,1": 500, "m,0": 500})
    after = decide("sex,hired", {"f,1": 200, "f,0": 800, "m,1": 500, "m,0": 500})
    change = evenhand.compare(before, after, out=tmp_path, fail_on="worse")
    assert (find(change, OVERALL[0]).verdict, change.exit_status) == ("worse", 1)
    assert "Demographic parity gap" in evenhand.render(after, format="markdown")


RISK = {
    **{"north,low,2,0": 30, "north,medium,6,0": 15, "north,high,9,0": 5},
    **{"north,low,2,1": 10, "north,medium,6,1": 15, "north,high,9,1": 25},
    **{"south,low,2,0": 45, "south,medium,6,0": 5},
    **{"south,low,2,1": 25, "south,medium,6,1": 15, "south,high,9,1": 10},
}
AGES = {
    f"{age},{good}": count
    for age in range(19, 60)
    for good, count in enumerate((6, 4) if age <= 25 else (2, 8))
}


@pytest.fixture
def risk(decide):
    def run(**settings):
        settings = {"decision": "band", "groups": "side", "truth": "reoffended"} | settings
        return decide("side,band,decile,reoffended", RISK, **settings)

    return run


def by_side(run, metric):
    return pytest.approx([find(run, metric, side, "side").value for side in ("north", "south")])


@pytest.mark.parametrize(
    ("tick", "blank", "favourable"), [("yes", "", None), ("X", "-", None), ("hired", "", "hired")]
)
def test_a_blank_beside_a_tick_is_a_no(decide, tick, blank, favourable):
    counted = {f"f,{tick}": 20, f"f,{blank}": 80, f"m,{tick}": 90, f"m,{blank}": 10}
    run = decide("sex,hired", counted, favourable=favourable, fail_on="biased")
    assert (find(run, OVERALL[0]).value, run.exit_status) == (pytest.approx(0.7), 1)


def test_a_blank_beside_only_noes_is_asked_about(decide):
    with pytest.raises(UsageError, match="What does a blank mean"):
        decide("sex,hired", {"f,no": 80, "f,": 20, "m,no": 10, "m,": 90})


def test_placeholders_are_unknown_and_never_the_reference(decide):
    counted = {"f,1": 1500, "f,0": 1500, "m,1": 1500, "m,0": 1500}
    marks = ("#N/A", "NaN", "null", "?", "-", "NA", "Unknown", "Prefer not to say")
    run = decide("sex,hired", counted | {f"{mark},1": 40 for mark in marks}, fail_on="biased")
    assert {finding.group.get("value") for finding in run.findings} == {None, "f", "m"}
    assert (find(run, OVERALL[0]).excluded["missing_group"], run.exit_status) == (320, 0)


@pytest.mark.parametrize(
    ("row", "column"), [("f,,1,1", "decision"), ("f,pending,1,1", "decision"), ("f,1,,1", "truth")]
)
def test_blanks_that_fall_on_one_group_are_a_finding(decide, row, column):
    counted = {f"{sex},{n},{n},{n}": 700 for sex in "fm" for n in (0, 1)} | {row: 600}
    run = decide("sex,hired,good,score", counted, truth="good", score="score", fail_on="biased")
    gap = find(run, f"missing_{column}_gap")
    assert (gap.value, gap.verdict, gap.main) == (pytest.approx(0.3), "biased", True)
    assert "highest for 'f'" in gap.summary
    assert find(run, "accuracy", "f").excluded[f"missing_{column}"] == 600
    assert find(run, "accuracy", "m").excluded[f"missing_{column}"] == 0


def test_favourable_values_add_up(risk, decide):
    assert by_side(risk(favourable=["medium", "high"]), "false_positive_rate") == [0.4, 0.1]
    run = risk(decision="reoffended", truth="band", truth_favourable=["medium", "high"])
    assert by_side(run, "precision") == [0.8, 0.5]
    with pytest.raises(UsageError, match="Did you mean 'high'"):
        risk(favourable=["medium", "hihg"])


def test_a_truth_that_reads_backwards_is_asked_about(risk):
    with pytest.raises(UsageError, match="--truth-favourable"):
        risk(favourable="low")


def test_a_risk_table_keeps_its_scores_and_names_its_errors(risk):
    run = risk(favourable="low", truth_favourable=0, score="decile")
    assert by_side(run, "mean_score") == [5.3, 3.5]
    assert find(run, "false_negative_rate", "north", "side").summary.startswith(
        "40.0% of those with '0' in 'reoffended' have 'high' or 'medium' in 'band'"
    )
    assert "false positive here is someone with '1' in 'reoffended' who got 'low'" in notes(run)


@pytest.mark.parametrize(
    ("settings", "rates"),
    [
        ({}, [0.6, 0.3]),
        ({"favourable": "low", "truth": None}, [0.4, 0.7]),
        ({"truth_favourable": 0}, [0.4, 0.7]),
    ],
)
def test_a_score_needs_no_decision(risk, settings, rates):
    run = risk(decision=None, score="decile", **settings)
    assert by_side(run, "selection_rate") == rates


def test_scores_that_differ_only_below_the_median_are_found(decide):
    counted = {"f,1": 200, "m,4": 200, "f,9": 200, "m,9": 200}
    run = decide("sex,score", counted, decision=None, score="score", fail_on="biased")
    assert find(run, OVERALL[0]).value == 0
    assert (find(run, "score_parity_difference").value, run.exit_status) == (0.5, 1)


def test_ages_are_banded_by_default(decide):
    run = decide("age,hired", AGES, groups="age", fail_on="biased")
    assert find(run, "selection_rate", "24 or under", "age").value == pytest.approx(0.4)
    assert run.exit_status == 1


@pytest.mark.parametrize("bands", ["age=25", {"Age": [25]}, None])
def test_bands_can_be_chosen(decide, tmp_path, bands):
    (config := tmp_path / "evenhand.toml").write_text("bands = {age = 25}")
    run = decide("age,hired", AGES, groups="age", bands=bands, config=None if bands else config)
    rates = [find(run, "selection_rate", band, "age").value for band in ("25 or under", "over 25")]
    assert rates == pytest.approx([0.4, 0.8])


@pytest.mark.parametrize(
    ("bands", "cause"), [("25", "COL=CUT"), ("age=old", "COL=CUT"), ("pay=3", "names 'pay'")]
)
def test_bad_bands_are_refused(decide, bands, cause):
    with pytest.raises(UsageError, match=cause):
        decide("age,hired", AGES, groups="age", bands=bands)
