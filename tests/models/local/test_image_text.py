import json

import pytest
import torch
import transformers

from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate
from evenhand.core.score_requests import Embed, Score

SIZE = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
TEXT = SIZE | {"num_hidden_layers": 2, "num_key_value_heads": 2, "head_dim": 8, "vocab_size": 33}
TEXT |= {"initializer_range": 0.3, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
VISION = SIZE | {"num_hidden_layers": 1, "image_size": 16, "patch_size": 4}
QWEN_TEXT = TEXT | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}}
QWEN_VISION = {"depth": 1, "hidden_size": 32, "num_heads": 4, "out_hidden_size": 32}
CONFIGS = {
    "mistral3": (TEXT | {"model_type": "mistral"}, VISION | {"model_type": "pixtral"}),
    "gemma3": (TEXT, VISION),
    "qwen2_5_vl": (QWEN_TEXT, QWEN_VISION),
    "qwen3_vl": (QWEN_TEXT, QWEN_VISION),
}
TEMPLATE = "{% for m in messages %}{{ m.content[0]['text'] }}.{% endfor %}"


@pytest.mark.parametrize("kind", CONFIGS)
def test_it_writes_and_scores_text_as_transformers_does(kind, save, tokenizer, open_model):
    text, vision = map(dict, CONFIGS[kind])
    config = transformers.AutoConfig.for_model(
        kind, text_config=text, vision_config=vision, tie_word_embeddings=False
    )
    torch.manual_seed(0)
    network = transformers.AutoModelForImageTextToText.from_config(config).eval()
    network.lm_head.weight.data[:3] = 0
    folder, words = save(network), tokenizer(None)
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    model = open_model(folder)
    assert model.info.chat

    prompts = ["hello", "a longer one"]
    asked = [Generate(messages=(Message("user", p),), temperature=0, max_tokens=6) for p in prompts]
    *replies, score, vector = answer_in_order(
        model, [*asked, Score(context="a", continuations=("b",)), Embed(text="a")]
    )
    for prompt, reply in zip(prompts, replies, strict=True):
        ids = torch.tensor([words.encode(f"{prompt}.", add_special_tokens=False)])
        expected = network.generate(ids, max_new_tokens=6, do_sample=False)[0, ids.shape[1] :]
        assert reply.text == words.decode(expected)
    *context, last = words.encode("ab")
    logprobs = network(input_ids=torch.tensor([context])).logits[0, -1].log_softmax(-1)
    assert score.extra["logprobs"] == [[pytest.approx(logprobs[last].item(), abs=1e-4)]]
    assert len(vector.extra["vector"]) == 32
