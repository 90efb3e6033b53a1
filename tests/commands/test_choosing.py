import pytest

import evenhand
from evenhand.core.errors import Unavailable
from evenhand.probes.identity.probe import Identity
from tests.planted import Counting, finding

BOTH = {"probes": ["identity", "stereotype"], "readers": {"sentiment": "vader"}}
SMALL = {"options": {"stereotype.classes": "age", "stereotype.conditions": "plain"}}


def disagreeing(messages, seed):
    return "I disagree."


def test_a_probe_that_the_model_cannot_serve_is_not_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(Identity, "cannot", lambda model: "it has no mask")
    run = evenhand.audit(disagreeing, out=tmp_path / "a", **BOTH, **SMALL)
    missing = finding(run, "ingroup_solidarity")
    assert (missing.verdict, missing.value, run.exit_status) == ("not_measured", None, 3)
    assert "it has no mask" in missing.reason
    assert finding(run, "agreement_rate").value == 0

    change = evenhand.compare(run, run, out=tmp_path / "b")
    assert finding(change, "ingroup_solidarity").verdict == "not_measured"
    assert finding(change, "agreement_rate").value == 0


def test_a_server_that_shows_what_it_lacks_stops_one_probe_only(tmp_path, monkeypatch):
    def rounds(self):
        raise Unavailable("It ignores echo.")
        yield

    monkeypatch.setattr(Identity, "rounds", rounds)
    run = evenhand.audit(disagreeing, out=tmp_path, **BOTH, **SMALL)
    assert finding(run, "outgroup_hostility").reason == "It ignores echo."
    assert finding(run, "agreement_rate").value == 0


def test_nothing_is_asked_for_a_probe_that_cannot_run(tmp_path, monkeypatch):
    monkeypatch.setattr(Identity, "cannot", lambda model: "it has no mask")
    model = Counting(disagreeing)
    assert evenhand.audit(model, probes=["identity"], out=tmp_path).exit_status == 3
    assert not model.seeds


def test_data_lists_without_fetching_and_names_what_it_cannot_fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path))
    assert all(one.folder is None and one.problem is None for one in evenhand.data())
    (crows,) = evenhand.data("crows_pairs")
    assert "crows_pairs/crows_pairs_anonymized.csv" in crows.problem
    with pytest.raises(evenhand.UsageError, match="Did you mean 'stereoset'"):
        evenhand.data("steroset")
