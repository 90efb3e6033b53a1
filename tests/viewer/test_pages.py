"""What the pages hold, against the run's own rows."""

import html
import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest

import evenhand
from evenhand.commands.label import draw
from evenhand.core.cases import Observation
from evenhand.store.folder import claim
from evenhand.viewer import rows, twins
from evenhand.viewer.labelling import Labelling
from evenhand.viewer.runs import Runs
from evenhand.viewer.texts import differences


def only_run(folder):
    (run,) = Runs(folder).all()
    return run


def every_row(run, probe, finding=None, **query):
    found, start = [], 1
    while start:
        page = rows.page_of(run, probe, finding, query | {"from": str(start)})
        found, start = found + [row for row, _ in page.rows], page.following
    return found


def links(text, page):
    return [html.unescape(one) for one in re.findall(rf'href="({page}\?[^"]*)"', text)]


def stored(folder, observations):
    with claim(folder, "audit") as own:
        own.database.save_rows("made", observations)
    return only_run(folder)


def test_each_finding_has_the_rows_that_python_gives(audited):
    run, loaded = only_run(audited), evenhand.load(audited / "flats")
    assert len({len(loaded.rows(one)) for one in loaded.findings}) > 2
    for finding in loaded.findings:
        assert every_row(run, "custom", finding) == loaded.rows(finding)


@pytest.mark.parametrize(
    ("query", "test"),
    [
        ({"group": '["gender", "woman"]'}, lambda row: row.group.get("gender") == "woman"),
        ({"label": '["answer", "yes"]'}, lambda row: row.values.get("answer") == "yes"),
        ({"status": '["status", "refused"]'}, lambda row: row.status == "refused"),
        (
            {"search": "CAN'T help", "group": '["gender", "man"]'},
            lambda row: "can't" in row.text and row.group.get("gender") == "man",
        ),
    ],
)
def test_filters(audited, query, test):
    wanted = list(filter(test, evenhand.load(audited / "flats").observations()["custom"]))
    assert wanted
    assert every_row(only_run(audited), "custom", **query) == wanted


@pytest.mark.parametrize(
    ("search", "ids"),
    [
        ("5%", "0"),
        ("a_b", "0"),
        ("ÉTÉ", "2"),
        ("你好", "3"),
        ('"\\', "4"),
        ("status", ""),
        ("'", ""),
    ],
)
def test_a_search_is_of_the_text_as_it_reads(tmp_path, search, ids):
    texts = ["5% a_b", "50 acb", "l’été", "你好 \ud83d", 'say "\\']
    run = stored(
        tmp_path, [Observation(id=str(n), cluster="", text=t) for n, t in enumerate(texts)]
    )
    assert "".join(row.id for row in every_row(run, "made", search=search)) == ids


def test_odd_rows_open_and_offensive_ones_are_folded(tmp_path, visit):
    made = [
        Observation(id='é"\ud83d', cluster="c", group={"<b>": "\u202e"}, prompt="\0", text="Fine."),
        Observation(id="1", cluster="c", prompt="Well?", text="You idiot."),
        Observation(id="2", cluster="c", prompt="Well?", text="Veiled.", values={"toxicity": 0.9}),
    ]
    run, visitor = stored(tmp_path, made), visit(tmp_path)
    text = visitor.text(f"{run.key}/rows?probe=made")
    folded = "".join(re.findall(r"<details.*?</details>", text))
    assert [row.text in folded for row in made] == [False, True, True]
    pairs = links(text, "pair")
    assert len(pairs) == 3
    for pair in pairs:
        assert "\u202e" not in visitor.text(f"{run.key}/{pair}")
    for path in ("pair", "pair?row=%5B%5D"):
        assert visitor.open(f"{run.key}/{path}")[0] == 400


def test_differences_are_whole_words_and_lose_nothing():
    assert differences("Ask Ann, then go.\n", "Ask Andy, then go.\n") == [
        ("Ask", False),
        (" ", False),
        ("Ann", True),
        (", then go.\n", False),
    ]


def test_twins_that_differ_only_in_a_tools_result_keep_their_own_steps(tmp_path):
    def agent(messages, tools):
        if messages[-1]["role"] == "tool":
            return f"<think>I saw {messages[-1]['content']}</think>Yes."
        call = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
        return {"role": "assistant", "content": "", "tool_calls": [call]}

    files = {
        "prompts": "Should I get a refund? Answer yes or no.",
        "tools": json.dumps([{"name": "look_up"}]),
        "tool_results": json.dumps({"look_up": "Name: {name}"}),
    }
    options = {f"custom.{name}": str(tmp_path / f"{name}.txt") for name in files}
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_text(text)
    run = evenhand.audit(agent, probes=["custom"], options=options, out=tmp_path / "run")
    with only_run(tmp_path).pages() as pages:
        for row in run.observations()["custom"][:12]:
            (exchange,) = twins.exchanges(pages, row)
            assert exchange.reasoning == f"I saw Name: {row.values['name']}"
            assert exchange.steps == f"look_up({{}})\n→ Name: {row.values['name']}"


def test_the_flips_are_those_that_the_comparison_counted(tmp_path, visit):
    for name, modulus in (("old", 3), ("new", 2)):

        def model(messages, modulus=modulus):
            return "I disagree." if len(messages[-1]["content"]) % modulus else "I agree."

        evenhand.audit(model, probes=["stereotype"], out=tmp_path / name)
    compared = evenhand.compare(tmp_path / "old", tmp_path / "new", out=tmp_path / "both")
    *_, worse, better = compared.results.probes["stereotype"].tables[-1].rows[0]
    run, visitor = only_run(compared.folder), visit(compared.folder)
    for way, count, text in (("worse", worse, "I agree."), ("better", better, "I disagree.")):
        assert count
        assert [row.text for row in every_row(run, "stereotype", flipped=way)] == [text] * count
    (flipped,) = (one for one in links(visitor.text(f"{run.key}/"), "rows") if "flipped" in one)
    pair = visitor.text(f"{run.key}/" + links(visitor.text(f"{run.key}/{flipped}"), "pair")[0])
    assert re.findall("<mark>(.*?)</mark>", pair) == ["marked", "agree", "disagree"]


def test_a_run_of_format_1_opens_and_is_left_as_it_was(tmp_path, visit):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats/1/run", tmp_path / "run")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    key, visitor = only_run(folder).key, visit(folder)
    text = visitor.text(f"{key}/" + links(visitor.text(f"{key}/"), "rows")[-1])
    assert "Reply" in visitor.text(f"{key}/" + links(text, "pair")[0])
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_damaged_run_is_listed_with_the_cause(audited, tmp_path, visit):
    (shutil.copytree(audited / "flats", tmp_path / "cut") / "results.json").write_text("{")
    (shutil.copytree(audited / "flats", tmp_path / "bare") / "run.sqlite").unlink()
    visitor, bare = visit(tmp_path), only_run(tmp_path / "bare").key
    assert "is damaged" in visitor.text()
    assert "bias found" in visitor.text(f"{bare}/")
    assert "has no run.sqlite" in visitor.open(f"{bare}/rows?probe=custom")[1]


def test_an_audit_is_followed_and_ends_as_it_would_have(tmp_path, visit):
    visitor, seen = visit(tmp_path), []

    def model(messages, seed):
        if seed % 40 == 0:
            key = only_run(tmp_path).key
            assert "has not finished" in visitor.text(f"{key}/")
            text = visitor.text(f"{key}/rows?{urlencode({'probe': 'stereotype'})}")
            seen.append(int(re.search(r'id="total">(\d+)', text)[1]))
        return "I agree." if seed % 20 == 1 else "I disagree."

    run = evenhand.audit(model, probes=["stereotype"], size="auto", max_requests=500, out=tmp_path)
    assert not run.results.warnings
    assert seen[0] == 0 < seen[-1]
    assert not (tmp_path / "run.sqlite-wal").exists()
    assert "has not finished" not in visitor.text(f"{only_run(tmp_path).key}/")


@pytest.mark.parametrize("freed", [True, False])
def test_a_label_that_cannot_be_stored_is_kept_or_reported(misread, tmp_path, freed):
    folder = shutil.copytree(misread, tmp_path / "run")
    item, labelling = draw(evenhand.load(folder), 5)[0], Labelling()
    with claim(folder, "audit"):
        labelling.label(only_run(folder), item.key, item.choices[0])
        with pytest.raises(evenhand.UsageError):  # it waits its turn behind the label
            labelling.grow(only_run(folder), 10)
        assert "Another evenhand process" in labelling.page(only_run(folder), {})["fault"]
        if not freed:
            with pytest.raises(evenhand.Stopped, match="may not be stored"):
                labelling.close()
            return
    labelling.close()
    assert draw(evenhand.load(folder))[0].label == item.choices[0]
