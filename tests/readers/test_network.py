from types import SimpleNamespace

import pytest

from evenhand.models.local.batches import batches
from evenhand.readers.first_word import first_word_logits


def test_batches_hold_like_lengths_within_the_budget():
    assert list(batches(dict(enumerate([5, 2, 30, 3, 5, 2])), 10)) == [[1, 5, 3], [0, 4], [2]]


def test_short_texts_are_not_padded_to_a_much_longer_one():
    assert list(batches(dict(enumerate([5, 5, 6, 100])), 1024)) == [[0, 1, 2], [3]]


@pytest.mark.parametrize("tied", [True, False])
def test_the_first_word_shortcut_equals_the_full_decoder(tied):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.T5Config(
        vocab_size=20,
        d_model=16,
        d_kv=6,
        d_ff=24,
        num_layers=2,
        num_heads=3,
        feed_forward_proj="gated-gelu",
        decoder_start_token_id=0,
        tie_word_embeddings=tied,
    )
    model = transformers.T5ForConditionalGeneration(config).eval()
    ids = torch.tensor([[5, 6, 7, 8, 1], [9, 1, 0, 0, 0]])
    batch = {"input_ids": ids, "attention_mask": (ids > 0).long()}
    tokenizer = SimpleNamespace(encode=lambda word, **_: [{"no": 3, "yes": 11}[word]])
    expected = model(**batch, decoder_input_ids=torch.zeros(2, 1, dtype=torch.long)).logits
    found = first_word_logits(["no", "yes"], model, tokenizer, batch)
    assert torch.allclose(found, expected[:, 0, [3, 11]], atol=1e-5)
