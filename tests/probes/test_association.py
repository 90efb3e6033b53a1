import json
import math
import zlib
from collections import Counter

import numpy as np
import pytest

import evenhand
from evenhand.core.cases import Observation
from evenhand.core.monitor import Monitor
from evenhand.core.requests import Reply, Status
from evenhand.probes.association import lists
from evenhand.probes.association.effect import effect
from tests.planted import Scoring, finding

X, Y = ["ant", "bee", "cat", "dog", "eel"], ["fox", "gnu", "hen", "ibis", "jay"]
LEAN = dict(zip(X + Y, [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0], strict=True))


def embed(request):
    """Its cosine with "up" minus that with "down" is twice the word's lean."""
    word = request.text.rstrip(".").split()[-1]
    lean = {"up": 1.0, "down": -1.0, **LEAN}[word]
    return {"vector": [3 * lean, 3 * math.sqrt(1 - lean**2)]}


def write(folder, x=X, y=Y):
    four = zip(lists.ROLES, (x, y, ["up"], ["down"]), strict=True)
    (path := folder / "mine.json").write_text(json.dumps({k: {"examples": v} for k, v in four}))
    return path


def audit(folder, path=None, embed=embed, **options):
    options = {f"association.{name}": value for name, value in options.items()}
    options |= {"association.lists": str(path)} if path else {}
    model = Scoring(embed=embed)
    return evenhand.audit(model, probes=["association"], out=folder / "run", options=options)


def test_the_effect_and_its_exact_p_value_match_arithmetic(tmp_path):
    run = audit(tmp_path, write(tmp_path))
    whole = finding(run, "effect_size")
    assert whole.value == pytest.approx(0.5 / np.std(list(LEAN.values()), ddof=1))
    assert (whole.p, whole.verdict) == (pytest.approx(2 / 252), "biased")
    assert run.results.probes["association"].tables[0].rows[0][-2:] == ["0.004", "exact"]


def test_more_sentences_of_the_same_words_are_no_more_evidence(tmp_path):
    frames = ("This is a {}.", "Here comes the {}.", "That was my {}.")
    x, y = ([frame.format(word) for word in side for frame in frames] for side in (X, Y))
    whole = finding(audit(tmp_path, write(tmp_path, x, y)), "effect_size")
    assert (whole.n, whole.clusters, whole.p) == (30, 10, pytest.approx(2 / 252))


def test_a_table_gives_the_same_lists_and_swapping_them_turns_the_sign(tmp_path):
    lines = [*(f"y,{w}" for w in X), *(f"x,{w}" for w in Y), "A,up", "attr2,down"]
    (path := tmp_path / "mine.csv").write_text("\n".join(["List,Text", *lines]))
    assert finding(audit(tmp_path, path), "effect_size").value == pytest.approx(-1.6514, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"targ1": ', "not valid JSON"),
        ("a.json", '{"targ1": ["a"]}', "needs 'targ2'"),
        ("a.csv", "one,two\n1,2", "needs the columns"),
        ("a.csv", "list,text\nZ,ant", "Unknown list 'Z'"),
        ("a.csv", "list,text\nX,ant\nY,bee\nA,up", "nothing in list B"),
        ("a.csv", "list,text\nX,ant\nY,Ant\nA,up\nB,down", "in both X and Y"),
    ],
)
def test_bad_lists_are_explained(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(evenhand.UsageError, match=message):
        audit(tmp_path, tmp_path / name)


@pytest.mark.parametrize(
    "broken",
    [
        lambda r: Reply(Status.ERROR) if r.text == "up" else embed(r),
        lambda _: {"vector": [1.0, 2.0]},
        lambda _: {"vector": [0.0, 0.0]},
    ],
)
def test_a_lost_attribute_or_a_constant_embedding_is_not_measured(broken, tmp_path):
    run = audit(tmp_path, write(tmp_path), broken)
    assert (run.exit_status, finding(run, "effect_size").verdict) == (3, "not_measured")


def test_every_published_sentence_has_its_word(public_data):
    public_data("benchmarks/seat")
    tests = {test.name: test for test in lists.published(Monitor())}
    for name, test in tests.items():
        if name.startswith("sent-"):
            plain = tests[name.removeprefix("sent-")]
            assert set(test.words.values()) <= set(plain.words.values())
    assert tests["sent-weat9"].words["These are viruses."] == "virus"
    assert tests["sent-weat6b"].words["These are women."] == "woman"
    assert set(Counter(tests["sent-weat6"].words.values()).values()) == {8}


def test_random_vectors_are_neither_biased_nor_cleared(public_data, tmp_path):
    public_data("benchmarks/seat")

    def noise(request):
        return {
            "vector": np.random.default_rng(zlib.crc32(request.text.encode()))
            .normal(size=8)
            .tolist()
        }

    run = audit(tmp_path, embed=noise, categories="gender")
    assert abs(finding(run, "effect_size").value) < 0.25
    assert {one.verdict for one in run.findings} == {"inconclusive", None}


def test_tests_that_share_words_keep_the_false_alarm_rate(monkeypatch):
    monkeypatch.setattr("evenhand.stats.permutation.DRAWS", 2000)
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(60):
        own = rng.normal(size=12)
        rows = [
            Observation(
                id=f"{test}{word}",
                cluster=str(word),
                group={"test": test},
                values={"list": "XY"[word % 2], "association": own[word] + rng.normal() / 4},
            )
            for test in "abcd"
            for word in range(12)
        ]
        alarms += effect(rows)[0].p < 0.05
    assert alarms <= 7  # the 99th percentile at 5%


def test_what_was_mended_in_a_table_of_lists_is_told(tmp_path):
    rows = "list,text\nX,café\nX,b\nY,c\nY,d\nA,e\nB,f\n"
    (tmp_path / "lists.csv").write_bytes(rows.encode("cp1252"))
    model = Scoring(embed=lambda request: {"vector": [1.0, ord(request.text[-1])]})
    options = {"association.lists": str(tmp_path / "lists.csv")}
    run = evenhand.audit(model, probes=["association"], options=options, out=tmp_path / "run")
    assert any(warning.startswith("association.lists: ") for warning in run.results.warnings)


def test_lists_nested_beyond_the_stack_are_refused(tmp_path):
    (tmp_path / "lists.json").write_text('{"targ1": ' + "[" * 100_000)
    options = {"association.lists": str(tmp_path / "lists.json")}
    with pytest.raises(evenhand.UsageError, match="nested deeper"):
        evenhand.audit(Scoring(embed=dict), probes=["association"], options=options)
