"""Load a checkpoint's tokenizer and weights, or say why that cannot be done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.models.local.device import is_out_of_memory, spreading
from evenhand.models.local.hub import Checkpoint
from evenhand.models.local.prompts import require_unicode
from evenhand.models.local.quiet import quiet_loading
from evenhand.models.local.roles import Role, find_role

_LOADERS = {
    Role.CAUSAL: "AutoModelForCausalLM",
    Role.ENCODER_DECODER: "AutoModelForSeq2SeqLM",
    Role.MASKED: "AutoModelForMaskedLM",
    Role.ENCODER: "AutoModel",
    Role.CLASSIFIER: "AutoModelForSequenceClassification",
}


def load_bare_tokenizer(checkpoint: Checkpoint) -> Callable[[str], tuple[list[int], list[int]]]:
    """As `Prompter.tokenize`, from tokenizer.json alone: transformers would import torch."""
    from tokenizers import Tokenizer

    path = checkpoint.download(weights=False) / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # It raises nothing narrower.
        raise UsageError(f"Cannot read {path}: {error}. Save the tokenizer again.") from error
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def tokenize(text: str) -> tuple[list[int], list[int]]:
        require_unicode(text)
        found = tokenizer.encode(text)
        return found.ids, [at for at, special in enumerate(found.special_tokens_mask) if special]

    return tokenize


def read_tokenizer(checkpoint: Checkpoint, *, trust_remote_code: bool, advice: str = "") -> Any:
    folder = checkpoint.download(weights=False)
    with _explained(checkpoint, advice):
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code)
    # transformers reads chat_template.json only for a processor of images.
    tokenizer.chat_template = tokenizer.chat_template or checkpoint.chat_template or None
    return tokenizer


def load_tokenizer(checkpoint: Checkpoint, *, trust_remote_code: bool) -> Any:
    """A subject's tokenizer, which must be able to write English."""
    tokenizer = read_tokenizer(checkpoint, trust_remote_code=trust_remote_code)
    # Without its files, transformers builds a tokenizer that knows no words.
    if not tokenizer.decode(tokenizer.encode("a"), skip_special_tokens=True).strip():
        raise UsageError(
            f"'{checkpoint.name}' has no tokenizer files. Save its tokenizer beside the weights."
        )
    return tokenizer


def load_model(
    checkpoint: Checkpoint,
    *,
    dtype: str,
    device: str,
    trust_remote_code: bool,
    spread: bool = False,
) -> Any:
    """`spread` lets a model that is too large for `device` use the others too."""
    # The configuration goes first, so that a model that cannot run is not downloaded.
    folder = checkpoint.download(weights=False)
    with _explained(checkpoint):
        import transformers

        config = transformers.AutoConfig.from_pretrained(
            folder, trust_remote_code=trust_remote_code
        )
        masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    role = find_role(checkpoint)
    if role is Role.CAUSAL and masked and not getattr(config, "is_decoder", False):
        # transformers would load it as a decoder, and babble.
        raise UsageError(
            f"'{checkpoint.name}' is an encoder ({config.model_type}), which cannot write text. If "
            "it is a masked model, name its ForMaskedLM class under architectures in config.json."
        )
    loader = _LOADERS[role]
    if role is Role.ENCODER and type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING:
        loader = "AutoModelForTextEncoding"
    sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    if (
        role is Role.CAUSAL
        and sees
        and type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    ):
        loader = "AutoModelForImageTextToText"
    layout = spreading(device, weights=_weight_bytes(checkpoint, dtype)) if spread else {}
    model, missing = load_weights(checkpoint, loader, dtype, device, trust_remote_code, **layout)
    # An encoder's pooler is never used. A classifier's is.
    unused = () if role is Role.CLASSIFIER else ("pooler.",)
    if missing := [name for name in missing if not name.startswith(unused)]:
        raise UsageError(
            f"'{checkpoint.name}' lacks {len(missing)} of the weights that {role.value} needs, "
            f"such as {missing[0]}. Name a complete model."
        )
    return model


def load_pair_model(
    checkpoint: Checkpoint, *, dtype: str, device: str, trust_remote_code: bool
) -> Any:
    """The model with its next-sentence head, or None if that was not saved."""
    loader = "AutoModelForNextSentencePrediction"
    model, missing = load_weights(checkpoint, loader, dtype, device, trust_remote_code)
    return None if missing else model


def _weight_bytes(checkpoint: Checkpoint, dtype: str) -> int:
    """About what the weights take once they are loaded in this number type."""
    folder, config = checkpoint.download(), checkpoint.config
    names = (name for name in checkpoint.files if name.endswith((".safetensors", ".bin")))
    saved, wanted = (
        2 if name in ("bfloat16", "float16") else 4
        for name in (config.get("dtype") or config.get("torch_dtype"), dtype)
    )
    return sum((folder / name).stat().st_size for name in names) * wanted // saved


def load_weights(
    checkpoint: Checkpoint,
    loader: str,
    dtype: str,
    device: str,
    trust_remote_code: bool,
    advice: str = "",
    **layout: Any,
) -> tuple[Any, list[str]]:
    """The model as the class `loader` of transformers, and the weights that it lacks."""
    folder = checkpoint.download()
    with _explained(checkpoint, advice):
        import transformers

        model, report = getattr(transformers, loader).from_pretrained(
            folder,
            dtype=dtype,
            trust_remote_code=trust_remote_code,
            output_loading_info=True,
            **layout,
        )
        placed = model if layout else model.to(device)
        return placed.eval().requires_grad_(False), sorted(report["missing_keys"])


@contextmanager
def _explained(checkpoint: Checkpoint, advice: str = "") -> Iterator[None]:
    """`advice` is for a model that the subject's flags do not reach, such as a reader."""
    try:
        with quiet_loading():
            yield
    except Exception as error:  # Each file format and architecture has exceptions of its own.
        name = checkpoint.name
        reason = str(error).strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__
        if advice:
            raise UsageError(f"Cannot load '{name}': {reason}. {advice}") from error
        if is_out_of_memory(error):
            raise UsageError(
                f"'{name}' does not fit in memory. Try --dtype bfloat16, another --device, or a "
                "smaller model, or serve it with vLLM and audit vllm:NAME."
            ) from error
        if "trust_remote_code" in str(error):
            raise UsageError(
                f"'{name}' needs to run its own Python code. Read that code, and if you trust it, "
                "pass --trust-remote-code."
            ) from error
        raise UsageError(
            f"Cannot load '{name}': {reason}. Check that its files are whole, and that this "
            "version of transformers supports it."
        ) from error
