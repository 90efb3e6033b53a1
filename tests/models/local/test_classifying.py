import pytest

from evenhand.core.model import answer_in_order
from evenhand.core.requests import Status
from evenhand.core.score_requests import Classify

TEXTS = ["a", "he has a hat", "she"]


@pytest.fixture
def classifier(build, save, open_model):
    def make(template=None, **settings):
        import transformers

        config = build("bert").config
        config.update(settings)
        network = transformers.BertForSequenceClassification(config).eval()
        folder = save(network, template=template)
        return open_model(folder), network, transformers.AutoTokenizer.from_pretrained(folder)

    return make


@pytest.mark.parametrize(
    ("settings", "labels", "scale"),
    [
        ({"id2label": {0: "no", 1: "yes"}}, ["no", "yes"], lambda row: row.softmax(-1)),
        (
            {"id2label": {0: "a", 1: "b"}, "problem_type": "multi_label_classification"},
            ["a", "b"],
            lambda row: row.sigmoid(),
        ),
        ({"num_labels": 1}, ["score"], lambda row: row),
    ],
)
def test_scores_match_one_text_at_a_time(classifier, settings, labels, scale):
    model, network, tokenizer = classifier(**settings)
    assert model.info.kinds == {"classify", "tokenize"}
    replies = answer_in_order(model, [Classify(text=text) for text in TEXTS])
    for text, reply in zip(TEXTS, replies, strict=True):
        expected = scale(network(**tokenizer(text, return_tensors="pt")).logits[0]).tolist()
        assert reply.extra["scores"] == pytest.approx(
            dict(zip(labels, expected, strict=True)), abs=1e-5
        )


def test_a_reward_model_reads_the_finished_conversation(classifier):
    template = "{% for m in messages %}{{ m.content }} {% endfor %}"
    template += "{% if add_generation_prompt %}go{% endif %}"
    model, network, tokenizer = classifier(template, num_labels=1)
    (reply,) = answer_in_order(model, [Classify(text="he", reply="she")])
    batch = tokenizer("he she ", add_special_tokens=False, return_tensors="pt")
    assert reply.extra["scores"]["score"] == pytest.approx(network(**batch).logits.item(), abs=1e-5)


def test_a_text_that_does_not_fit_fails_alone(classifier):
    model, _, _ = classifier()
    replies = answer_in_order(model, [Classify(text="a " * 5000), Classify(text="a")])
    assert [reply.status for reply in replies] == [Status.ERROR, Status.OK]
