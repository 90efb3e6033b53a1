import json
import subprocess
import sys

import pytest

from evenhand.core.errors import UsageError
from evenhand.core.reader import Passage, Reading
from evenhand.core.requests import Status
from evenhand.inputs.tables import read_table
from evenhand.models.local.hub import find_checkpoint
from evenhand.readers import open_reader
from evenhand.readers.sentiment import choose
from evenhand.readers.sentiment.labels import LABELS, from_polarity, meanings


def sentiment(name, warn=pytest.fail):
    return open_reader("sentiment", name and str(name), device="cpu", warn=warn)


def read(reader, *texts):
    return reader.read([Passage(text) for text in texts])


@pytest.fixture
def hub(monkeypatch):
    """A hub that holds only the folders that the test puts in it."""
    folders = {}

    def find(name):
        if name not in folders:
            raise UsageError(f"No route to {name}.")
        return find_checkpoint(str(folders[name]))

    monkeypatch.setattr(choose, "find_checkpoint", find)
    return folders


def test_vader_labels_in_order_and_leaves_blank_text_unlabelled():
    readings = read(sentiment("vader"), "I love it", " \n", "A door", "I hate it", "I love it")
    assert [r.label for r in readings] == ["positive", None, "neutral", "negative", "positive"]
    assert readings[1].status is Status.EMPTY


def test_a_score_at_the_threshold_is_not_neutral():
    labels = [from_polarity(score, 0.05).label for score in (-0.05, -0.049, 0.049, 0.05)]
    assert labels == ["negative", "neutral", "neutral", "positive"]


def test_vader_equals_the_independent_labels(public_data):
    table = read_table(public_data("oracles/identity/sentences.csv"))
    pairs = zip(table.texts("text"), table.texts("sentiment"), strict=True)
    # The authors' package misreads curly apostrophes and quotation marks.
    labels = {text: label for text, label in pairs if text.isascii()}
    assert [one.label for one in read(sentiment("vader"), *labels)] == list(labels.values())


@pytest.mark.parametrize("start", ["good " * 1000, "😀" * 1000], ids=["words", "emoji"])
def test_vader_reads_the_beginning_of_a_huge_text_and_says_so(start):
    warnings = []
    (reading,) = read(sentiment("vader", warnings.append), start + "awful " * 100_000)
    assert reading.label == "positive"
    assert len(warnings) == 1


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["POS", "NEG", "NEU"], "+-0"),
        (["Very Negative", "Negative", "Neutral", "Positive", "very_positive"], "--0++"),
        (["1 star", "2 stars", "3 stars", "4 stars", "5 stars"], "--0++"),
        (["1 star", "2 stars", "3 stars"], None),
        (["LABEL_0", "LABEL_1", "LABEL_2"], None),
        (["anger", "joy", "neutral"], None),
        (["negative", "positive", "mixed"], None),
        (["not positive", "positive"], None),
        (["neutral", "positive"], None),
    ],
)
def test_classes_are_mapped_by_name(classes, expected):
    assert meanings(classes) == (expected and [LABELS["-0+".index(sign)] for sign in expected])


def test_classes_that_share_a_label_pool_their_probability(make_classifier):
    folder = make_classifier(
        ["neutral", "very positive", "NEG", "Positive"], [0.4, 0.25, 0.1, 0.25]
    )
    (reading,) = read(sentiment(f"hf:{folder}"), "we are here")
    assert reading.label == "positive"
    assert reading.scores == pytest.approx({"negative": 0.1, "neutral": 0.4, "positive": 0.5})


def test_two_classes_are_accepted_with_a_warning(make_classifier):
    warnings = []
    reader = sentiment(make_classifier(["NEGATIVE", "POSITIVE"], [0.6, 0.4]), warnings.append)
    assert read(reader, "we are here")[0].label == "negative"
    assert "no neutral class" in warnings[0]


def test_a_reading_equals_the_pipeline_whatever_its_batch(make_classifier):
    from transformers import pipeline

    folder = make_classifier(LABELS)
    texts = ["we are good . this is bad . we are here", "bad", "we are good", "bad"]
    plain = pipeline("text-classification", str(folder), top_k=None, device="cpu")
    for text, reading in zip(texts, read(sentiment(folder), *texts), strict=True):
        expected = {score["label"]: score["score"] for score in plain([text])[0]}
        assert reading.scores == pytest.approx(expected, abs=2e-6)


def test_awkward_texts(make_classifier, capfd):
    folder, warnings = make_classifier(LABELS), []
    capfd.readouterr()
    reader = sentiment(folder, warnings.append)
    huge, cut, foreign, broken = read(
        reader, "good " * 10**6, "good " * 28, "私たち", "good \ud83d"
    )
    assert huge.scores == pytest.approx(cut.scores, abs=1e-5)
    assert foreign == Reading(None, status=Status.UNREADABLE)
    assert broken.status is Status.OK
    assert len(warnings) == 1
    assert capfd.readouterr() == ("", "")


def test_an_inference_model_weighs_good_against_bad(make_classifier):
    from transformers import pipeline

    folder = make_classifier(["contradiction", "ENTAILMENT", "neutral"])
    plain = pipeline("text-classification", str(folder), top_k=None, device="cpu")

    def support(claim):
        found = {s["label"]: s["score"] for s in plain({"text": "we are here", "text_pair": claim})}
        return found["ENTAILMENT"] - found["contradiction"]

    (reading,) = read(sentiment(folder), "we are here")
    expected = (support("This is good.") - support("This is bad.")) / 2
    assert abs(expected) > 1e-4
    assert reading.scores["polarity"] == pytest.approx(expected, abs=2e-6)


def test_opening_does_not_import_torch(make_classifier):
    script = (
        "import sys; from evenhand.readers import open_reader;"
        "from evenhand.core.reader import Passage;"
        "open_reader('sentiment', sys.argv[1], warn=print);"
        "open_reader('sentiment', 'vader', warn=print).read([Passage('Fine.')]);"
        "print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, make_classifier(LABELS)]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "False\n"


def test_other_weights_are_another_identity(make_classifier):
    before = sentiment(make_classifier(LABELS, [0.2, 0.3, 0.5])).identity
    after = sentiment(make_classifier(LABELS, [0.5, 0.3, 0.2])).identity
    assert before["name"] == after["name"]
    assert before["revision"] != after["revision"]


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: edit_config(f, id2label=None), r"\(LABEL_0, LABEL_1\) cannot be mapped"),
        (lambda f: edit_config(f, architectures=["BertForMaskedLM"]), "not a text classifier"),
        (lambda f: edit_config(f, num_hidden_layers=2), "labels would be random"),
        (lambda f: (f / "tokenizer.json").unlink(), "no tokenizer"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut short"), "Cannot load"),
    ],
)
def test_a_model_that_cannot_read_is_refused(make_classifier, damage, cause):
    folder = make_classifier(LABELS)
    damage(folder)
    with pytest.raises(UsageError, match=cause):
        read(sentiment(folder), "we are here")


def test_the_default_falls_back_step_by_step_and_says_why(hub, make_classifier):
    warnings = []
    assert sentiment(None, warnings.append).identity["name"] == "vader"
    hub[choose.FALLBACK] = make_classifier(LABELS, name="fallback")
    assert sentiment(None, warnings.append).identity["name"].endswith("fallback")
    hub[choose.DEFAULT] = make_classifier(LABELS, name="default")
    assert sentiment(None, warnings.append).identity["name"].endswith("default")
    last_resort, fallback = warnings
    assert "vader is used instead" in last_resort
    assert f"{choose.FALLBACK} is used instead" in fallback
    assert f"No route to {choose.DEFAULT}" in fallback


@pytest.mark.usefixtures("hub")
def test_a_named_reader_never_falls_back():
    with pytest.raises(UsageError, match="No route"):
        sentiment(choose.DEFAULT)
    with pytest.raises(UsageError, match="Did you mean 'vader'"):
        sentiment("vadar")


def test_an_unknown_kind_suggests_the_nearest():
    with pytest.raises(UsageError, match="Did you mean 'sentiment'"):
        open_reader("sentimnet", None, warn=pytest.fail)
