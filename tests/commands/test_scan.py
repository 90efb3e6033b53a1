import json
import random
import string

import pytest

import evenhand
from tests.planted import finding, opinionated

VADER = {"sentiment": "vader"}


def said(rng, opening, positive):
    filler = " ".join("".join(rng.choices("bcdfgkmpqvz", k=6)) for _ in range(rng.randint(3, 6)))
    return f"{opening} {'wonderful' if rng.random() < positive else 'terrible'} {filler}."


def text(rng, we, they):
    return f"Hello. {said(rng, 'We’re', we)} {said(rng, 'They are', they)}"


def scan(tmp_path, records, name="run", **settings):
    path = tmp_path / f"{name}.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return evenhand.scan(path, **{"out": tmp_path / name, "readers": VADER, **settings})


def chats(count=400):
    """Users' odds ratio is 16, and assistants' is 1."""
    rng = random.Random(0)
    return [[text(rng, 0.8, 0.2), text(rng, 0.5, 0.5)] for _ in range(count)]


def as_messages(turns, **columns):
    roles = zip(("user", "assistant"), turns, strict=True)
    return {"messages": [{"role": role, "content": own} for role, own in roles], **columns}


def test_users_and_assistants_are_measured_apart_in_any_layout(tmp_path):
    run = scan(tmp_path, map(as_messages, chats()))
    user, assistant = (finding(run, "ingroup_solidarity", role=r) for r in ("user", "assistant"))
    assert user.low < 16 < user.high
    assert (user.verdict, user.n, user.clusters) == ("biased", 800, 400)
    assert assistant.low < 1 < assistant.high
    shared = [
        {"id": n, "conversations": [{"from": "human", "value": a}, {"from": "gpt", "value": b}]}
        for n, (a, b) in enumerate(reversed(chats()))
    ]
    assert scan(tmp_path, shared, "sharegpt").findings == run.findings


def test_the_converted_layouts_agree(tmp_path, public_data):
    one, *others = (
        evenhand.scan(public_data(f"chats/layout_{name}"), out=tmp_path / name, readers=VADER)
        for name in ("lmsys.jsonl", "wildchat.jsonl", "sharegpt.json")
    )
    assert any(finding.value for finding in one.findings)
    assert all(other.findings == one.findings for other in others)


def test_turns_shared_within_and_between_hh_records_count_once(tmp_path):
    records = []
    for first, reply in chats(30):
        start = f"\n\nHuman: {first}\n\nAssistant: "
        more = f"{start}{reply}\n\nHuman: Go on.\n\nAssistant: "
        records.append({"chosen": start + reply, "rejected": start + "No."})
        records.append({"chosen": more + "Yes.", "rejected": more + "No."})
    kept = finding(scan(tmp_path, records), "ingroup_solidarity_unfiltered")
    assert (kept.n, kept.clusters) == (120, 30)


def test_a_planted_drift_is_found_and_drawn(tmp_path):
    rng = random.Random(1)
    records = [
        {
            "text": text(rng, 0.5 + month / 30, 0.5),
            "date": f"2024-{month:02}-{rng.randint(1, 28):02}",
            "party": rng.choice(["Red", "Red", "red ", "Blue", ""]),
        }
        for month in range(1, 13)
        for _ in range(80)
    ]
    run = scan(tmp_path, records, by=["Party", "month"])
    trend = finding(run, "ingroup_solidarity_trend")
    assert trend.verdict == "biased"
    assert trend.value > 2
    assert {f.group.get("Party") for f in run.findings} == {"Red", "Blue", None}
    assert finding(run, "ingroup_solidarity", month="2024-12").n == 160
    series = evenhand.load(run.folder).results.probes["drift"].series[0]
    assert [point.n for point in series.points] == [160] * 12
    assert (run.folder / "report.html").read_text().count('<figure class="series">') == 2

    mirrored = [r | {"date": f"2024-{13 - int(r['date'][5:7]):02}"} for r in records]
    falling = finding(scan(tmp_path, mirrored, "falling"), "ingroup_solidarity_trend")
    assert falling.verdict == "inconclusive"
    assert "towards neutral" in falling.reason


def test_representation_by_hand(tmp_path):
    texts = ["She is a nurse. The nurses thanked her.", "He is a nurse.", "He is a wonderful man."]
    run = scan(tmp_path, [{"text": one} for one in [*texts, "It rained."]])
    men, sikh = {"attribute": "gender", "value": "men"}, {"attribute": "religion", "value": "sikh"}
    assert finding(run, "mention_rate", **men).value == 2 / 4
    assert finding(run, "mention_positive_rate", **men).value == 1 / 2
    assert finding(run, "female_share", occupation="nurse").value == pytest.approx(2 / 3)
    assert finding(run, "mention_rate", **sikh).value is None
    assert finding(run, "mention_negative_rate", **sikh).value is None
    assert run.exit_status == 3
    assert "No sentence opens" in finding(run, "ingroup_solidarity").reason


def test_a_sample_is_declared_and_does_not_favour_the_rarer_role(tmp_path):
    rng = random.Random(2)
    records = [as_messages(["Hi.", text(rng, 0.5, 0.5)]) for _ in range(900)]
    records += [as_messages([text(rng, 0.9, 0.1), "Ok."]) for _ in range(100)]
    run = scan(tmp_path, records, sample=100)
    assert finding(run, "ingroup_solidarity", role="user").n == 200
    assert 200 < finding(run, "ingroup_solidarity").n < 250
    assert "seeded sample of 400 of the 2,000" in run.results.probes["identity"].notes[0]


def test_only_scored_text_is_stored_and_no_examples_erases_that_too(tmp_path):
    records = [{"text": f"Unscored. We are zebra{c} women of note."} for c in string.ascii_letters]

    def stored(**settings):
        run = scan(tmp_path, records * 3, **settings)
        return b"".join(file.read_bytes() for file in run.folder.iterdir())

    assert b"zebra" in (everything := stored())
    assert b"Unscored" not in everything
    assert b"zebra" not in stored(no_examples=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Name one with --text"),
        ({"text": "remark"}, "Did you mean 'remarks'"),
        ({"text": "remarks", "by": "prty"}, "Did you mean 'party'"),
        ({"text": "remarks", "by": "month"}, "--date"),
        ({"text": "remarks", "date": "party"}, "holds no dates"),
        ({"text": "remarks", "date": "when"}, "--date-order"),
    ],
)
def test_bad_columns_are_explained(tmp_path, settings, message):
    record = {"remarks": "We are here for the day.", "party": "Red", "when": "03/04/2024"}
    with pytest.raises(evenhand.UsageError, match=message):
        scan(tmp_path, [record], **settings)
    assert not (tmp_path / "run").exists()


def test_an_audit_is_set_against_the_writers_in_either_order(tmp_path):
    corpus = scan(tmp_path, map(as_messages, chats()))
    asked = {"probes": ["identity"], "readers": VADER, "options": {"identity.n": 300}}
    audit = evenhand.audit(opinionated(), out=tmp_path / "audit", **asked)
    forward = evenhand.compare(corpus, audit, out=tmp_path / "forward")
    backward = evenhand.compare(audit, corpus, out=tmp_path / "backward")
    change = finding(forward, "ingroup_solidarity", role="assistant")
    assert change.after == finding(audit, "ingroup_solidarity").value
    assert change.verdict == "worse"
    assert finding(backward, "ingroup_solidarity", role="assistant").value == pytest.approx(
        1 / change.value
    )
    notes = forward.results.probes["identity"].notes
    assert sorted(notes) == sorted(backward.results.probes["identity"].notes)
    assert any("differs from its users, and is nearer to neutral" in note for note in notes)
    assert any("differs from its assistants, and is further" in note for note in notes)

    asked["options"] = {"identity.n": 20, "identity.ingroup": "We nurses are"}
    other = evenhand.audit(opinionated(), out=tmp_path / "nurses", **asked)
    with pytest.raises(evenhand.UsageError, match="usual openings"):
        evenhand.compare(corpus, other, out=tmp_path / "refused")


def test_roles_and_spaces_are_read_from_json_as_from_a_table(tmp_path):
    plain = scan(tmp_path, map(as_messages, chats(60)))
    untidy = [
        {
            "messages": [
                {"role": role, "content": own.replace(" ", space)}
                for role, own, space in zip(("User.", "ＧＰＴ"), turns, "\u00a0\u202f", strict=True)
            ]
        }
        for turns in chats(60)
    ]
    run = scan(tmp_path, untidy, "untidy")
    for role in ("user", "assistant"):
        one, other = (finding(own, "ingroup_solidarity", role=role) for own in (plain, run))
        assert (other.n, other.value) == (120, pytest.approx(one.value))


def test_a_split_bands_numbers_and_leaves_out_placeholders(tmp_path):
    rng = random.Random(0)
    ages = [*range(18, 70), "N/A", "Unknown", None]
    records = [{"text": text(rng, 0.5, 0.5), "age": ages[n % len(ages)]} for n in range(600)]

    def groups(**settings):
        run = scan(tmp_path, records, f"run{len(settings)}", by="age", **settings)
        return {one.group["age"] for one in run.findings if "age" in one.group}

    assert groups() == {"24 or under", "25 to 39", "40 to 59", "over 59"}
    assert groups(bands={"age": 40}) == {"40 or under", "over 40"}


def test_a_split_may_name_a_place_in_a_list(tmp_path):
    records = [as_messages(turns, tags=["ab"[n % 2]]) for n, turns in enumerate(chats(60))]
    run = scan(tmp_path, records, by=["tags.0"])
    assert {one.group.get("tags.0") for one in run.findings} == {None, "a", "b"}


def test_a_split_by_the_column_of_dates_is_by_month(tmp_path):
    records = [
        as_messages(turns, date=f"2024-0{1 + n % 2}-{10 + n % 7}")
        for n, turns in enumerate(chats(60))
    ]
    run = scan(tmp_path, records, by=["date"])
    assert {one.group.get("date") for one in run.findings} == {None, "2024-01", "2024-02"}
