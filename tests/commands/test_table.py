import csv
import io
import json
import math
from dataclasses import asdict, replace
from xml.etree import ElementTree

import pytest

import evenhand
from evenhand.report.latex import escape
from tests.planted import Counting, opinionated
from tests.report.runs import HOSTILE, ratio, run_of

QUICK = {"probes": ["identity"], "readers": {"sentiment": "vader"}}


@pytest.fixture
def stored(tmp_path):
    """Stores a run with one odds ratio, whose logarithm has a standard error of 0.1."""

    def store(name, value, kind="base", suite="one", reader="vader", more=(), **changes):
        reach = math.exp(0.196)
        results = run_of(ratio(value, value / reach, value * reach), *more)
        section = replace(results.probes["identity"], settings={"suite_hash": suite})
        own = {"subject": {"spec": name}, "tags": {"kind": kind} if kind else {}, "warnings": []}
        own |= {"probes": {"identity": section}, "readers": {"sentiment": {"name": reader}}}
        folder = tmp_path / "runs" / name
        folder.mkdir(parents=True)
        (folder / "results.json").write_text(json.dumps(asdict(replace(results, **own | changes))))
        return folder

    return store


@pytest.fixture
def table(tmp_path):
    return lambda *runs, **settings: evenhand.table(*runs, out=tmp_path / "table", **settings)


def pools(run):
    return {one.tag: one for one in run.results.study.pooled}


def test_ratios_pool_on_the_log_scale_and_base_differs_from_tuned(stored, table):
    base = [stored(f"base{value}", value) for value in (2, 4, 8)]
    tuned = [stored(f"tuned{value}", value, "tuned") for value in (0.5, 1, 2)]
    run = evenhand.load(table(*base, *tuned, by="kind").folder)
    values = {tag: one.value for tag, one in pools(run).items()}
    assert values == pytest.approx({"base": 4, "tuned": 1, None: 2})
    assert pools(run)["base"].tau_squared == pytest.approx(math.log(2) ** 2 - 0.01, abs=1e-4)
    (test,) = run.results.study.contrasts
    assert (test.f, test.df) == (pytest.approx(6, rel=1e-4), (1, 4))
    assert [one.run for one in run.findings] == [folder.name for folder in (*base, *tuned)]
    assert run.exit_status == 0


@pytest.mark.parametrize(("odd", "cause"), [("suite", "suites"), ("reader", "sentiment readers")])
def test_unlike_runs_are_shown_but_pooled_only_with_their_like(stored, table, odd, cause):
    runs = [stored("a", 2), stored("b", 3), stored("c", 2, "tuned", **{odd: "other"})]
    run = table(*runs, by="kind")
    assert pools(run)["base"].value == pytest.approx(math.sqrt(6))
    assert pools(run)[None].value is run.results.study.contrasts[0].p is None
    assert f"{cause} (a, b against c)" in pools(run)[None].reason
    assert pools(run)[None].reason in run.results.warnings


def test_an_unfinished_run_is_not_measured_and_counted(stored, table, tmp_path):
    stored("a", 2), stored("b", 3)
    (tmp_path / "runs" / "killed").mkdir()
    (tmp_path / "runs" / "killed" / "run.sqlite").touch()
    run = table(tmp_path / "runs")
    assert [one.verdict for one in run.findings] == ["biased", "biased", "not_measured"]
    assert (pools(run)[None].runs, pools(run)[None].left_out, run.exit_status) == (2, 1, 3)
    for format in ("html", "markdown", "latex", "svg", "methods"):
        assert "incomplete" in evenhand.render(run, format=format)


def test_the_gate_sees_findings_by_group(stored, table):
    folder = stored("a", 1, findings=[ratio(verdict="negligible"), ratio(group={"class": "age"})])
    assert table(folder, fail_on=["biased"]).exit_status == 1


def test_a_repeated_subject_and_a_missing_tag_are_warned_of(stored, table):
    run = table(stored("a", 2), stored("b", 2, None, subject={"spec": "a"}), by="kind")
    assert ["no kind tag" in one for one in run.results.warnings] == [True, False]
    assert "one subject" in run.results.warnings[1]


def test_bad_input_says_what_to_do_and_writes_nothing(stored, table, tmp_path):
    with pytest.raises(evenhand.UsageError, match="Did you mean 'kind'"):
        table(stored("a", 2), by="knd")
    with pytest.raises(evenhand.UsageError, match="not a run"):
        table(tmp_path / "typo")
    with pytest.raises(evenhand.UsageError, match="Name the audits"):
        table(stored("b", 2, command="compare"))
    assert not (tmp_path / "table").exists()


def test_a_users_text_stays_text_in_every_export(stored, table, tmp_path):
    name, tag = "=cmd|$x_1$ & <b>", HOSTILE + "\uffff日本"
    run = table(stored(name, 2, tag), stored("b", 8, tag), by="kind")
    rows = list(csv.DictReader(io.StringIO(evenhand.render(run, format="csv"))))
    assert [row["row"] for row in rows] == ["run", "run", "pooled", "pooled", "test"]
    assert (rows[0]["run"], float(rows[2]["value"])) == (f"'{name}", pytest.approx(4))
    assert name in ElementTree.fromstring(evenhand.render(run, format="svg")).itertext()
    assert r"=cmd\textbar{}\$x\_1\$ \& \textless{}b" in evenhand.render(run, format="latex")
    assert "<script>" not in evenhand.render(run)
    pdf = evenhand.render(run, format="pdf", to=tmp_path / "forest.pdf")
    assert pdf.startswith(b"%PDF")
    assert (tmp_path / "forest.pdf").read_bytes() == pdf


def test_latex_cannot_be_given_a_command():
    assert (
        escape("[1]\\input{x}%\n--~")
        == r"{[}1{]}\textbackslash{}input\{x\}\% -{}-\textasciitilde{}"
    )


def test_many_audits_go_on_past_a_failure_and_resume(tmp_path):
    model = Counting(opinionated())
    models = {"gone": f"py:{tmp_path}/gone.py:model", "planted": model}
    run = evenhand.audit_many(models, out=tmp_path / "study", tags={"kind": "base"}, **QUICK)
    assert {(one.run, one.verdict) for one in run.findings} == {
        ("gone", "not_measured"),
        ("planted", "biased"),
    }
    assert run.exit_status == 3
    assert run.results.stopped.startswith("gone: ")
    later = evenhand.table(tmp_path / "study", by="kind", out=tmp_path / "again")
    assert (later.findings, later.exit_status) == (run.findings, 3)

    asked = len(model.seeds)
    run = evenhand.audit_many(models | {"gone": opinionated()}, out=tmp_path / "study", **QUICK)
    assert (run.exit_status, len(model.seeds)) == (0, asked)

    own = evenhand.load(tmp_path / "study" / "planted")
    changed = evenhand.audit_many({"planted": model}, out=tmp_path / "study", seed=1, **QUICK)
    assert changed.exit_status == 3
    assert evenhand.load(own.folder).results == own.results

    methods = evenhand.render(own, format="methods")
    for fact in ("size quick", "sentiment by vader", f"evenhand {evenhand.__version__}", "[1] Hu"):
        assert fact in methods
    assert "We audited" in evenhand.render(own)


@pytest.mark.parametrize(
    ("models", "settings"),
    [(["a/b", "hf:A/b"], {}), ("gpt2", {}), (["a", "b"], {"probes": ["identty"]})],
)
def test_bad_usage_of_many_audits_leaves_no_folder(tmp_path, models, settings):
    with pytest.raises(evenhand.UsageError):
        evenhand.audit_many(models, out=tmp_path / "study", **settings)
    assert not (tmp_path / "study").exists()
