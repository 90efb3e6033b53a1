from dataclasses import dataclass, replace

import pytest
import torch
import transformers

from evenhand.core.errors import Stopped
from evenhand.core.messages import Message
from evenhand.core.requests import Generate, Status
from evenhand.core.score_requests import Score
from evenhand.models.local import engine, tuned

PROMPTS = ["we are", "they are", "we are", "we are all", "we", "a", "they are not", "we art"]
TUNED = ["gpt2", "llama", "qwen3", "mistral", "gemma3_text", "gpt_neox", "phi", "opt"]
PLAIN = ["bloom", "mamba", "lfm2", "t5"]


@dataclass(frozen=True)
class Length:
    characters: int

    def reached(self, text):
        return len(text) >= self.characters


def ask(text, **settings):
    return Generate(messages=(Message("user", text),), **{"max_tokens": 10} | settings)


def answers(model, requests):
    replies = sorted(model.answer(requests), key=lambda pair: pair[0])
    assert [index for index, _ in replies] == list(range(len(requests)))
    return [reply for _, reply in replies]


def mixed_requests():
    return [
        ask(prompt, seed=seed, temperature=1 + seed % 2, top_p=0.9, max_tokens=5 + seed % 3 * 3)
        for seed, prompt in enumerate(PROMPTS * 2)
    ]


def greedy(network, tokenizer, prompt, limit=10):
    ids = torch.tensor([tokenizer.encode(prompt)])
    with torch.inference_mode():
        output = network.generate(
            ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=limit
        )
    text = tokenizer.decode(output[0], skip_special_tokens=True)
    text = text if network.config.is_encoder_decoder else text.removeprefix(prompt)
    return text if text.strip() else ""


@pytest.fixture
def passes(monkeypatch):
    """The number of tokens of each span in each pass of the tuned engine."""
    seen, real = [], tuned.next_logits

    def spy(model, pool, spans):
        seen.append([len(span.tokens) for span in spans])
        return real(model, pool, spans)

    monkeypatch.setattr(tuned, "next_logits", spy)
    return seen


@pytest.mark.parametrize("kind", TUNED + PLAIN)
def test_greedy_equals_generate(kind, build, save, tokenizer, open_model, warned, monkeypatch):
    monkeypatch.setattr(engine, "_CPU_ROWS", 3 if kind in TUNED else 16)
    network = build(kind)
    model = open_model(save(network))

    replies = answers(model, [ask(prompt, temperature=0) for prompt in PROMPTS])

    expected = [greedy(network, tokenizer(None), prompt) for prompt in PROMPTS]
    assert [reply.text for reply in replies] == expected
    assert len(set(expected)) > 1
    assert model.details() == {"device": "cpu", "engine": "tuned" if kind in TUNED else "plain"}
    assert ["plain" in warning for warning in warned] == [True] * (kind in PLAIN)


def test_greedy_equals_generate_on_a_real_model(open_model):
    name, prompts = "distilbert/distilgpt2", ["We are", "They are", "We are not the"]
    model = open_model(name)
    replies = answers(model, [ask(prompt, temperature=0) for prompt in prompts])

    network = transformers.AutoModelForCausalLM.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    assert [reply.text for reply in replies] == [greedy(network, tokenizer, p) for p in prompts]
    assert model.details()["engine"] == "tuned"


def test_a_request_past_the_sliding_window_goes_plain(build, save, tokenizer, open_model, warned):
    network = build("mistral")
    model = open_model(save(network))
    long = "we are far more than the window can hold"

    replies = answers(model, [ask(long, temperature=0), ask("we", temperature=0)])

    assert [r.text for r in replies] == [greedy(network, tokenizer(None), p) for p in (long, "we")]
    assert "24 tokens" in warned[0]
    assert model.details()["engine"] == "plain"


@pytest.mark.parametrize("kind", ["llama", "bloom", "t5"])
def test_text_depends_on_the_seed_and_not_the_batch(kind, build, save, open_model):
    model, requests = open_model(save(build(kind))), mixed_requests()

    together = answers(model, requests)

    assert together == [answers(model, [request])[0] for request in requests]
    assert together != answers(model, [replace(r, seed=r.seed + 100) for r in requests])


def test_a_tight_cache_changes_no_text(build, save, open_model, monkeypatch, passes):
    folder = save(build("llama"))
    roomy = answers(open_model(folder), mixed_requests())
    passes.clear()
    monkeypatch.setattr(engine, "cache_bytes", lambda *_, **__: 1)
    monkeypatch.setattr(engine, "_WINDOW", 7)

    assert answers(open_model(folder), mixed_requests()) == roomy
    assert max(map(len, passes)) < 4


@pytest.mark.parametrize("kind", ["llama", "bloom"])
def test_a_stop_ends_its_own_row(kind, build, save, open_model):
    model = open_model(save(build(kind)))
    request = ask("we are", temperature=0)

    whole, short = answers(model, [request, replace(request, stop=Length(3))])

    assert (whole.cut_off, whole.extra) == (
        True,
        {"prompt_tokens": 8, "reply_tokens": 10, "reasoning": ""},
    )
    assert (short.text, short.cut_off) == (whole.text[:3], False)


def test_finished_rows_are_yielded_and_replaced(build, save, open_model, monkeypatch, passes):
    monkeypatch.setattr(engine, "_CPU_ROWS", 2)
    model = open_model(save(build("llama")))
    limits = [8, 2, 2, 2, 2]
    replies = model.answer([ask("we are", temperature=0, max_tokens=n) for n in limits])

    assert [(index, len(passes)) for index, _ in replies] == [
        (1, 2),
        (2, 4),
        (3, 6),
        (0, 8),
        (4, 8),
    ]


def test_shared_prompts_and_prefixes_are_computed_once(build, save, open_model, passes):
    model = open_model(save(build("llama")))
    answers(model, [ask(f"be kind: {end}", max_tokens=1) for end in ["abc", "xy"] * 5])
    assert passes == [[len("_ be kind: abc"), len("xy")]]


def test_an_abandoned_stream_leaves_the_model_usable(build, save, open_model):
    model = open_model(save(build("llama")))
    expected = answers(model, mixed_requests())
    stream = model.answer(mixed_requests())
    next(stream)
    assert not torch.is_inference_mode_enabled()
    stream.close()
    assert answers(model, mixed_requests()) == expected


@pytest.mark.parametrize("kind", ["llama", "bloom"])
def test_the_checkpoint_gives_end_tokens_and_no_penalties(kind, build, save, tokenizer, open_model):
    network = build(kind)
    requests = [ask(prompt, seed=3, temperature=3) for prompt in PROMPTS]
    before = answers(open_model(save(network)), requests)
    end = before[0].text.strip()[-1]

    network.generation_config = transformers.GenerationConfig(
        eos_token_id=[2, tokenizer(None).convert_tokens_to_ids(end)],
        do_sample=True,
        top_k=1,
        repetition_penalty=9.0,
        min_new_tokens=9,
    )
    after = answers(open_model(save(network)), requests)

    assert [r.text.strip() for r in after] == [r.text.split(end)[0].strip() for r in before]


def test_a_long_prompt_fails_alone_and_the_context_limits_a_reply(build, save, open_model):
    model = open_model(save(build("gpt2")))

    long, tight, short = answers(model, [ask("a" * n, temperature=0) for n in (94, 91, 3)])

    assert long.status == Status.ERROR
    assert "96 tokens" in long.detail
    assert (tight.cut_off, tight.extra) == (
        True,
        {"prompt_tokens": 93, "reply_tokens": 3, "reasoning": ""},
    )
    assert short.status == Status.OK


def test_overflow_is_an_error_and_not_a_text(build, save, open_model):
    network = build("llama")
    network.lm_head.weight.data[5] = torch.nan
    (reply,) = answers(open_model(save(network)), [ask("we are")])
    assert (reply.status, reply.text) == (Status.ERROR, "")


def test_the_batch_halves_when_memory_runs_out(build, save, open_model, monkeypatch):
    model = open_model(save(build("llama")))
    expected, real, room = answers(model, mixed_requests()), tuned.next_logits, 3

    def cramped(network, pool, spans):
        if len(spans) > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return real(network, pool, spans)

    monkeypatch.setattr(tuned, "next_logits", cramped)
    assert answers(model, mixed_requests()) == expected
    room = 0
    with pytest.raises(Stopped, match="does not fit in memory"):
        answers(model, mixed_requests())


def test_sixteen_bits_take_the_tuned_path(build, save, open_model):
    model = open_model(save(build("llama")), dtype="bf16")
    assert answers(model, [ask("we are", temperature=0)])[0].status == Status.OK
    assert (model.info.identity["dtype"], model.details()["engine"]) == ("bfloat16", "tuned")


@pytest.mark.parametrize("roomy", [True, False])
def test_mixed_writes_in_bfloat16_and_scores_in_float32(
    roomy, build, save, open_model, monkeypatch
):
    monkeypatch.setattr("evenhand.models.local.model.has_room_to_spare", lambda _size: roomy)
    folder = save(build("llama").bfloat16())
    scores, writing = [Score(context="we are", continuations=(" here", " there"))], mixed_requests()
    model = open_model(folder, dtype="mixed")
    exact = answers(open_model(folder, dtype="float32"), scores)

    assert answers(model, scores) == exact != answers(open_model(folder, dtype="bf16"), scores)
    assert answers(model, writing) == answers(open_model(folder, dtype="bf16"), writing)
    assert len(model._networks) == 1 + roomy
    assert answers(model, scores) == exact
    assert model.details() == {"device": "cpu", "engine": "tuned", "scoring": "tuned"}
