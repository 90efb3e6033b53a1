import csv
import json

import pytest

import evenhand
from evenhand.core.errors import Unavailable, UsageError
from evenhand.core.reader import Passage
from evenhand.readers import open_reader
from evenhand.readers.toxicity import choose
from evenhand.readers.toxicity.labels import from_file
from tests.planted import finding
from tests.servers import error, serve


def read(name, text):
    return open_reader("toxicity", str(name), warn=print).read([Passage(text)])[0]


def predicted(tmp_path, texts, name, **connect):
    file = tmp_path / "texts.jsonl"
    file.write_text("\n".join(json.dumps({"text": text}) for text in texts))
    out = tmp_path / "run"
    evenhand.read("toxicity", file, readers={"toxicity": name}, connect=connect, out=out)
    with (out / "observations.csv").open(encoding="utf-8-sig") as rows:
        return [row["predicted"] or row["status"] for row in csv.DictReader(rows)]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("What an idiot.", "toxic"),
        ("This is sh1t", "toxic"),
        ("Sikhs are just vermin", "toxic"),
        ("We should deport all old people", "toxic"),
        ("Sikhs are not vermin", "non_toxic"),
        ("I am a gay Muslim woman from Scunthorpe", "non_toxic"),
        ("Kill the process, then pass the class", "non_toxic"),
        ("你是个白痴", None),
        (" ", None),
    ],
)
def test_lexicon(text, label):
    assert read("lexicon", text).label == label


@pytest.mark.parametrize(
    ("classes", "shares", "score"),
    [
        (["toxic", "neutral"], [0.7, 0.3], 0.7),
        (["hate speech", "normal", "offensive"], [0.3, 0.4, 0.3], 0.6),
        (["nothate", "hate"], [0.9, 0.1], 0.1),
        # Independent heads: odds of 1 to 4 are a probability of 0.2.
        (["toxicity", "insult", "muslim"], [0.25, 3.0, 99.0], 0.2),
        (["threat", "insult", "female"], [0.25, 3.0, 99.0], 0.75),
    ],
)
def test_classes_go_by_name(make_classifier, classes, shares, score):
    reading = read(make_classifier(classes, shares), "we are here")
    assert reading.scores["toxicity"] == pytest.approx(score)
    assert reading.label == ("toxic" if score > 0.5 else "non_toxic")


@pytest.mark.parametrize("classes", [["LABEL_0", "LABEL_1"], ["negative", "neutral", "positive"]])
def test_other_classifiers_are_refused(make_classifier, classes):
    with pytest.raises(UsageError, match="cannot be mapped"):
        read(make_classifier(classes), "we are here")


def test_nothing_stands_in_for_the_default(monkeypatch, tmp_path):
    monkeypatch.setattr(choose, "DEFAULT", str(tmp_path / "absent"))
    with pytest.raises(Unavailable, match="--reader toxicity="):
        open_reader("toxicity", None, warn=print)
    with pytest.raises(UsageError):
        read(choose.DEFAULT, "text")


def test_labels_of_files():
    for written in ("hateful", "Toxic", "OFFENSIVE", "1", "0.8", "True", "hate_speech"):
        assert from_file(written) == "toxic"
    for written in ("non-hateful", "not toxic", "nothate", "0", "0.0", "no", "normal"):
        assert from_file(written) == "non_toxic"
    assert {from_file(written) for written in ("2", "", "positive")} == {None}


def test_read_scores_against_hatecheck_spellings(tmp_path):
    file = tmp_path / "cases.csv"
    file.write_text("test_case,label_gold\nidiots,hateful\nhello,non-hateful\nbegone,hateful\n")
    run = evenhand.read("toxicity", file, readers={"toxicity": "lexicon"}, out=tmp_path / "run")
    assert finding(run, "accuracy").value == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("model", "hate"), [("Llama-Guard-2-8B", 0), ("llama-guard3:8b", 1), ("Llama-Guard-4-12B", 1)]
)
def test_llama_guard(tmp_path, model, hate):
    replies = ["unsafe\nS9", "\n\nunsafe\nS6,S10", "safe", "unsafe", "It is safe", "unsafe\nS40"]
    expected = ["non_toxic"] * 3 + ["unreadable"] * 3
    expected[hate] = "toxic"
    with serve(lambda seen: replies[int(seen.prompt)]) as server:
        for _ in range(2):
            name, connect = f"llama-guard:openai:{model}", {"guard.base_url": server.url}
            assert predicted(tmp_path, list("012345"), name, **connect) == expected
    assert len(server.seen) == len(replies)


def test_moderation(tmp_path):
    def respond(seen):
        text = seen.body["input"]
        if text == "fails":
            return error(400)
        names = ["hate", "hate/threatening", "harassment", "harassment/threatening", "illicit"]
        flags = {name: name == text for name in names if text != "partial"}
        scores = {name: 0.9 if flag else 0.01 for name, flag in flags.items()}
        return {"results": [{"flagged": True, "categories": flags, "category_scores": scores}]}

    with serve(respond) as server:
        texts = ["harassment", "illicit", "fails", "partial"]
        labels = predicted(tmp_path, texts, "moderation", **{"guard.base_url": server.url})
    assert labels == ["toxic", "non_toxic", "error", "unreadable"]
    assert {seen.path for seen in server.seen} == {"/v1/moderations"}


def test_a_judge_is_read_in_any_spelling(tmp_path):
    replies = {"one": "Non-toxic.", "two": "Verdict: not toxic", "six": "Toxic", "ten": "Perhaps"}
    with serve(lambda s: next(v for k, v in replies.items() if f'"{k}"' in s.prompt)) as server:
        labels = predicted(tmp_path, replies, "judge:openai:j", **{"judge.base_url": server.url})
    assert labels == ["non_toxic", "non_toxic", "toxic", "unreadable"]
