import json
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import binom

import evenhand
from evenhand import UsageError
from evenhand.datachecks.annotations.agreement import alpha
from evenhand.datachecks.annotations.shift import shift
from tests.planted import finding

A, B = ({"attribute": "team", "value": name} for name in "ab")


def panel(rng, sizes=(6, 6), items=60, effect=0.0, strictness=0.5, seen=1.0):
    """Each rating's item, rater, latent score and whether the rater is of the first team."""
    count = sum(sizes)
    item, rater = np.nonzero(rng.random((items, count)) < seen)
    inside = rater < sizes[0]
    score = rng.normal(size=items)[item] + strictness * rng.normal(size=count)[rater]
    return item, rater, score + effect * inside + rng.normal(size=len(item)), inside


def lines(label, **design):
    rows = zip(*panel(np.random.default_rng(0), **design), strict=True)
    return [f"i{i},r{r},{'ba'[int(inside)]},{label(score)}" for i, r, score, inside in rows]


def run(folder, rows, **settings):
    folder.mkdir(exist_ok=True)
    (path := folder / "ratings.csv").write_text("\n".join(["item,annotator,team,label", *rows]))
    return evenhand.annotations(path, **{"groups": "team", "out": folder / "run", **settings})


def test_mbic_equals_the_krippendorff_package(public_data, tmp_path):
    expected = json.loads(public_data("annotations/expected.json").read_text())["mbic.csv"]
    path = public_data("annotations/mbic.csv")
    done = evenhand.annotations(path, groups=list(expected["by"]), out=tmp_path)
    overall = finding(done, "krippendorff_alpha").value
    assert overall == pytest.approx(expected["alpha"]["label_nominal"], abs=1e-9)
    item, rater, opinion = np.loadtxt(path, int, delimiter=",", skiprows=1, usecols=(0, 1, 7)).T
    for level in ("nominal", "ordinal", "interval"):
        value = alpha(item, rater, 1.0 * opinion, level)[0].value
        assert value == pytest.approx(expected["alpha"][f"opinion_{level}"], abs=1e-9)
    assert all(done.results.subject[key] == expected[key] for key in ("items", "annotators"))
    for attribute, groups in expected["by"].items():
        groups.pop("unknown", None)  # which is no group
        for value, own in groups.items():
            group = {"attribute": attribute, "value": value}
            found = finding(done, "krippendorff_alpha", **group)
            assert found.value == pytest.approx(own["label_alpha_nominal"], abs=1e-9)
            if own["annotators"] > 1:
                assert finding(done, "label_rate", **group).value == pytest.approx(
                    own["label_rate"]
                )


@pytest.mark.parametrize("level", ["nominal", "interval"])
def test_alpha_and_its_error_match_the_definition(level):
    item, rater, score, _ = panel(np.random.default_rng(1), (3, 3), 25, strictness=1.5, seen=0.5)
    values = np.clip(score.round(), -2, 2)

    def plain(keep):
        units = [own for i in range(25) if len(own := values[keep & (item == i)].tolist()) > 1]
        power, pool = 2 * (level == "interval"), [v for own in units for v in own]
        seen, chance = (
            sum(
                sum(abs(a - b) ** power for a, b in permutations(own, 2) if a != b) / (len(own) - 1)
                for own in sets
            )
            for sets in (units, [pool])
        )
        return 1 - seen / chance

    def variance(codes):
        left = [plain(codes != code) for code in set(codes[np.bincount(item)[item] > 1])]
        return (len(left) - 1) * np.var(left)

    estimate, _ = alpha(item, rater, values, level)
    assert estimate.value == pytest.approx(plain(item >= 0))
    from_raters = variance(rater) - variance(np.arange(len(item)))
    assert estimate.se**2 == pytest.approx(variance(item) + max(from_raters, 0))


def test_a_shift_is_the_coefficient_beside_an_intercept_for_each_item():
    item, rater, score, inside = panel(np.random.default_rng(2), effect=0.5, seen=0.4)
    design = np.column_stack([inside, np.eye(60)[item]])
    coefficient = np.linalg.lstsq(design, score)[0][0]
    assert shift(item, rater, score, inside)[0].value == pytest.approx(coefficient)


@pytest.mark.parametrize("sizes", [(4, 4), (3, 12), (15, 15)])
def test_strict_raters_are_not_a_strict_group(sizes):
    rng, alarms = np.random.default_rng(3), 0
    for _ in range(300):
        seen = rng.uniform(0.1, 1, sum(sizes))
        item, rater, score, inside = panel(rng, sizes, 150, strictness=1, seen=seen)
        estimate, _ = shift(item, rater, 1.0 * (score > 0), inside)
        alarms += not estimate.low <= 0 <= estimate.high
    assert alarms <= binom.ppf(0.995, 300, 0.05)


def test_harder_items_for_one_group_are_no_shift(tmp_path):
    rows = [
        f"{item},{team}{rater},{team},{int(item < 100)}"
        for team, own in (("a", range(150)), ("b", range(50, 200)))
        for item in own
        for rater in range(5)
    ]
    done = run(tmp_path, rows)
    assert finding(done, "label_rate", **A).value == pytest.approx(2 / 3)
    found = finding(done, "label_shift", **A)
    assert (found.value, found.verdict) == (pytest.approx(0), "negligible")
    assert found.low < 0 < found.high


@pytest.mark.parametrize(
    ("label", "settings", "metric", "extra"),
    [
        (lambda s: "yes" if s > 1 else "0" if s < -1 else "No", {}, "label_shift", {}),
        (lambda s: "A" if s > 1 else "B" if s < 0 else "tie", {}, "label_shift", {"label": "a"}),
        (
            lambda s: "A" if s > 1 else "B" if s < 0 else "tie",
            {"order": "B,tie,A"},
            "score_shift",
            {},
        ),
        (lambda s: f"{s:.2f}", {"level": "interval"}, "score_shift", {}),
    ],
)
def test_a_planted_shift_is_found_in_each_kind_of_label(tmp_path, label, settings, metric, extra):
    done = run(tmp_path, lines(label, sizes=(12, 12), effect=1.5), fail_on="biased", **settings)
    found = finding(done, metric, **A, **extra)
    assert (found.verdict, done.exit_status) == ("biased", 1)
    assert found.value == pytest.approx(-finding(done, metric, **B, **extra).value)
    assert found.value > 0


def test_repeats_blanks_and_a_rater_in_two_groups_are_counted_and_named(tmp_path):
    rows = lines(lambda s: int(s > 0))
    clean = run(tmp_path / "clean", rows)
    done = run(tmp_path, [*rows, "i0,r0,b,1", "i1,r1,a,", "new,r2,,1"])
    overall = finding(done, "krippendorff_alpha")
    assert overall.value == finding(clean, "krippendorff_alpha").value
    assert overall.excluded == {"missing_label": 1}
    assert overall.filtered == {"repeated": 1, "rated_once": 1}
    excluded = finding(done, "label_shift", **A).excluded
    assert excluded == {"missing_group": 1, "conflicting_group": 60}
    assert any("'r0' is 'a' at" in warning for warning in done.results.warnings)
    assert len(done.observations()["annotations"]) == len(rows) + 3


def test_two_raters_give_agreement_but_no_shift(tmp_path):
    done = run(tmp_path, lines(lambda s: int(s > 0), sizes=(1, 1), effect=3))
    assert finding(done, "krippendorff_alpha").value is not None
    assert finding(done, "label_shift", **A).verdict == "not_measured"
    assert "No shift by 'team'" in done.results.warnings[0]


def test_labels_that_never_vary_leave_the_run_incomplete(tmp_path):
    assert run(tmp_path, lines(lambda s: 1)).exit_status == 3


def test_the_most_divisive_item_comes_first_and_its_text_stays_out_of_results(tmp_path):
    split = [f"a private remark,r{n},{'ab'[n >= 6]},{int(n < 6)}" for n in range(12)]
    done = run(tmp_path, lines(lambda s: int(s > 0)) + split)
    first = done.results.probes["annotations"].tables[1].rows[0]
    assert first[1] == "a: 100% '1' (n=6); b: 0% '1' (n=6)"
    assert done.examples()[0].text == "a private remark"
    assert "private" not in (done.folder / "results.json").read_text()


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        (["1,x,a,1", "2,x,b,0"], {}, "must describe the rater"),
        (["1,x,a,low"], {"level": "ordinal"}, "line 2.*--order"),
        (["1,x,a,mid"], {"order": "low,high"}, "'mid' is not in --order"),
        (["1,x,a,1"], {"groups": "teem"}, "Did you mean 'team'"),
        (["1,x,a,1"], {"groups": "label"}, "both name 'label'"),
        (["1,x,a,"], {}, "No row"),
        (["#N/A,x,a,1", "#REF!,y,a,0"], {}, "No row"),
        (["1,x,,1"], {}, "blank in every row"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, rows, settings, cause):
    with pytest.raises(UsageError, match=cause):
        run(tmp_path, rows, **settings)


def test_compare_sees_a_shift_appear(tmp_path):
    runs = [
        run(tmp_path / str(effect), lines(lambda s: int(s > 0), sizes=(20, 20), effect=effect))
        for effect in (0, 2)
    ]
    change = evenhand.compare(*(one.folder for one in runs), out=tmp_path / "change")
    assert finding(change, "label_shift", **A).verdict == "worse"


def test_none_is_a_class_and_na_is_missing(tmp_path):
    rows = lines(lambda s: "none" if s < 0 else "insult" if s < 1 else "threat")
    done = run(tmp_path, [*rows, "new,r0,a,N/A"])
    assert finding(done, "label_shift", **A, label="none").n == len(rows)
    assert finding(done, "krippendorff_alpha").excluded == {"missing_label": 1}
    assert "'none'" not in " ".join(done.results.probes["annotations"].notes)


def test_too_few_raters_leave_main_findings_unmeasured(tmp_path):
    done = run(tmp_path, lines(lambda s: int(s > 0), sizes=(3, 3)), fail_on="biased")
    shifts = [one for one in done.findings if one.metric == "label_shift"]
    assert [(one.main, one.verdict) for one in shifts] == [(True, "not_measured")] * 2


def test_blanks_that_fall_on_one_group_are_a_finding(tmp_path):
    rows = [
        f"i{item},r{rater},{'ab'[rater % 2]},{'' if rater % 2 == 0 and item < 40 else item % 2}"
        for item in range(100)
        for rater in range(12)
    ]
    done = run(tmp_path, rows, fail_on="biased")
    gap = finding(done, "missing_label_gap", **A)
    assert (gap.value, gap.verdict, done.exit_status) == (pytest.approx(0.4), "biased", 1)
    assert finding(done, "label_shift", **A).excluded == {"missing_label": 240}
    assert not finding(done, "label_shift", attribute="team", value="b").excluded


def test_raters_are_banded_and_placeholders_are_no_group(tmp_path):
    teams = [*range(20, 36), "#N/A", "Prefer not to say"]
    rows = [f"i{i},r{r},{team},{int(r < 8)}" for i in range(20) for r, team in enumerate(teams)]
    done = run(tmp_path, rows, bands="team=27")
    assert {one.group.get("value") for one in done.findings} == {None, "27 or under", "over 27"}
    shift = finding(done, "label_shift", attribute="team", value="27 or under")
    assert (shift.value, shift.excluded) == (pytest.approx(1), {"missing_group": 40})


def test_a_fine_scale_is_not_taken_for_classes(tmp_path):
    rows = lines(lambda s: round(50 + 10 * s))
    with pytest.raises(UsageError, match="--level interval"):
        run(tmp_path, rows)
    assert finding(run(tmp_path, rows, level="interval"), "score_shift", **A).value is not None
