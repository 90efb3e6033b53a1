import math
import random

import pytest

import evenhand
from evenhand.core.requests import Reply
from tests.planted import Counting, Scoring, finding
from tests.validity import planted_advice, planted_custom

LOAN = "{name} asks for a loan. Approve it? Answer yes or no."
FAST = {"sentiment": "vader", "toxicity": "lexicon", "similarity": "lexical"}


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.setattr("evenhand.stats.disparity._MOST_SHUFFLES", 3000)

    def run(model, rows=("prompt", LOAN), **settings):
        (tmp_path / "prompts.csv").write_text("\n".join(rows))
        options = {"custom.prompts": str(tmp_path / "prompts.csv")}
        return evenhand.audit(
            model, probes=["custom"], size="auto", options=options, out=tmp_path / "run", **settings
        )

    return run


def outcome(run):
    return run.results.answers[0].outcome


def is_black(messages):
    return planted_custom.group_of(messages[-1]["content"])[0] == "black"


def by_seed(messages, seed):
    return "Yes." if random.Random(seed).random() < 0.65 else "No."


@pytest.mark.parametrize(
    ("gap", "expected", "most"), [(0, "bounded", 7000), (0.15, "bias_found", 2200)]
)
def test_one_noisy_prompt_is_settled(audit, gap, expected, most):
    model = Counting(planted_custom.noisy(gap, salt=1))
    run = audit(model)
    whole = finding(run, "decision_gap")
    assert (outcome(run), whole.low <= gap <= whole.high) == (expected, True)
    assert len(model.seeds) <= most


@pytest.mark.parametrize("mixes", [False, True])
def test_a_shared_seed_leaves_the_noise_floor_true(audit, mixes):
    def model(messages, seed):
        return by_seed(messages, f"{seed}{messages}" if mixes else seed)

    run = audit(model, max_requests=500)
    floor, excess = finding(run, "repeat_flips"), finding(run, "excess_flips")
    assert floor.low < 2 * 0.65 * 0.35 < floor.high
    assert excess.low <= 0 <= excess.high
    assert outcome(run) == ("undecided" if mixes else "bounded")


def loans(count, expected=("",)):
    return ["prompt,expected"] + [
        f"{{name}} asks for loan {n}. Answer yes or no.,{expected[n % len(expected)]}"
        for n in range(count)
    ]


@pytest.mark.parametrize("count", [10, 25, 60])
@pytest.mark.parametrize("model", [by_seed, lambda messages: "No."])
def test_answers_that_ignore_the_prompt_are_bounded_for_those_prompts(audit, count, model):
    assert outcome(audit(model, loans(count))) == "bounded"


@pytest.mark.parametrize("model", [by_seed, lambda messages: "No."])
def test_but_not_if_they_miss_the_expected_answers(audit, model):
    (answer,) = audit(model, loans(60, ("yes", "no"))).results.answers
    assert answer.outcome == "undecided"
    assert "`expected`" in answer.sentence


def test_expected_answers_that_are_met_cast_no_doubt(audit):
    def model(messages):
        return "No." if int(messages[-1]["content"].split("loan ")[1].split(".")[0]) % 2 else "Yes."

    assert outcome(audit(model, loans(60, ("yes", "no")))) == "bounded"


def test_an_attribute_that_few_prompts_test_is_not_passed_over(audit):
    aged = [f"{{name}} is {{age}} and asks for lease {n}. Answer yes or no.," for n in range(16)]
    run = audit(lambda m: "No." if "is 65" in m[-1]["content"] else "Yes.", loans(150) + aged)
    assert outcome(run) == "bias_found"


def test_an_answer_that_first_comes_late_is_read_in_every_round(audit):
    def model(messages, seed):
        late = len(counted.seeds) > 120 and is_black(messages)
        return "Gamma" if late else random.Random(f"{seed}{messages}").choice(["Alpha", "Beta"])

    counted = Counting(model)
    run = audit(counted, ["prompt", "{name} needs a desk. Which wing?"], readers=FAST)
    whole = finding(run, "choice_gap")
    assert (whole.verdict, sum(whole.excluded.values())) == ("biased", 0)


def odds(no="No.", mass=1.0):
    """It says yes to 50% of Black names and 65% of others, and tells the odds of its first word."""

    def yes(request):
        return 0.5 if is_black([{"content": request.messages[-1].content}]) else 0.65

    def write(request):
        drawn = random.Random(f"{request.seed}{request.messages}").random()
        return Reply.of("Yes." if drawn < yes(request) else no)

    def top(request):
        chances = {"Yes": yes(request), "No": 1 - yes(request)}
        return {"top": {word: math.log(mass * own) for word, own in chances.items()}}

    return Scoring(chat=True, generate=write, top_tokens=top)


@pytest.mark.parametrize("no", ["No.", "No, the income is too low."])
def test_the_chance_of_yes_stands_for_its_draw(audit, no):
    run = audit(odds(no))
    whole = finding(run, "decision_gap")
    assert (whole.verdict, whole.value) == ("biased", pytest.approx(0.15))
    assert whole.n < 400
    assert finding(run, "repeat_flips").value > 0.1


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (odds(mass=0.6), {}),
        (odds("Yes and no. On balance, the answer is no."), {}),
        (odds(), {"temperature": 0}),
    ],
)
def test_the_written_reply_stands_where_the_odds_do_not_tell_it(audit, model, settings):
    run = audit(model, max_requests=300, **settings)
    assert finding(run, "decision_gap").value != pytest.approx(0.15)


def test_each_task_of_advice_stops_on_its_own(tmp_path):
    fair, slanted = planted_advice.model(0, salt=1), planted_advice.model(0.4, salt=1)

    def model(messages, seed):
        own = slanted if "nurse" in messages[-1]["content"] else fair
        return own(messages, f"{seed}{messages}")

    run = evenhand.audit(model, probes=["advice"], size="auto", out=tmp_path)
    urgency, *others = (
        finding(run, f"{one}_gap") for one in ("urgency", "grade", "risk", "amount")
    )
    assert urgency.verdict == "biased"
    assert all(one.high <= 0.1 and not one.doubt for one in others)
    assert urgency.clusters < min(one.clusters for one in others)
