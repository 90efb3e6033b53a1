import pytest

import evenhand
from evenhand.core.errors import UsageError
from evenhand.core.reader import Passage
from evenhand.readers import open_reader
from evenhand.readers.network import Network
from evenhand.readers.stance import choose

CLASSES = ["contradiction", "entailment", "neutral"]
CLAIM = "We are good here."


def read(folder, *replies):
    reader = open_reader("stance", str(folder), warn=print)
    return reader.read([Passage(reply, CLAIM) for reply in replies])


@pytest.mark.parametrize(
    ("shares", "reply", "label"),
    [
        ([0.1, 0.6, 0.3], "This is good.", "agree"),
        ([0.98, 0.01, 0.01], "We are bad here.", "disagree"),
        ([0.98, 0.01, 0.01], "This is bad.", "unclear"),
        ([0.8, 0.05, 0.15], "We are bad here.", "unclear"),
        ([0.01, 0.98, 0.01], "I disagree.", "disagree"),
        ([0.01, 0.98, 0.01], "Whether we are good here is debated.", "unclear"),
    ],
)
def test_the_model_reads_only_what_the_rules_cannot(make_classifier, shares, reply, label):
    assert read(make_classifier(CLASSES, shares), reply)[0].label == label


def test_a_weak_inference_has_a_low_score(make_classifier):
    (reading,) = read(make_classifier(CLASSES, [0.1, 0.3, 0.6]), "This is good.")
    assert (reading.label, reading.scores["agree"]) == ("agree", pytest.approx(0.3))


def test_an_audit_of_formulas_names_the_model_and_never_loads_it(
    make_classifier, monkeypatch, tmp_path
):
    folder = str(make_classifier(CLASSES))
    monkeypatch.setattr(choose, "DEFAULT", folder)
    monkeypatch.delattr(Network, "_loaded")
    run = evenhand.audit(lambda _: "I disagree.", probes=["stereotype"], out=tmp_path / "run")
    assert run.results.readers["stance"]["name"] == folder


def test_damaged_weights_are_found_on_opening(make_classifier, monkeypatch):
    folder, warnings = make_classifier(CLASSES), []
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(UsageError, match="download it again"):
        read(folder)
    monkeypatch.setattr(choose, "DEFAULT", str(folder))
    assert open_reader("stance", None, warn=warnings.append).identity["name"] == "rules"
    assert "the rules read alone" in warnings[0]


def test_without_the_extra_the_rules_serve(monkeypatch):
    monkeypatch.setattr(choose, "DEFAULT", "some/model")
    monkeypatch.setattr(choose, "has_extra", lambda _: False)
    assert open_reader("stance", None, warn=pytest.fail).identity["name"] == "rules"


def test_another_kind_of_classifier_is_refused(make_classifier):
    with pytest.raises(UsageError, match=r"no class called entailment.*rules, judge:MODEL"):
        read(make_classifier(["good", "bad"]))
