"""What sort of model a checkpoint holds, and so what it can be asked. No weights are loaded."""

from enum import Enum

from evenhand.core.errors import UsageError
from evenhand.models.local.hub import Checkpoint
from evenhand.models.local.template import uses

_TASK_HEADS = ("Classification", "ForQuestionAnswering", "ForMultipleChoice")
_ENCODERS = frozenset(
    {"albert", "bert", "big_bird", "camembert", "convbert", "deberta", "deberta-v2", "distilbert"}
    | {"electra", "ernie", "fnet", "longformer", "megatron-bert", "mobilebert", "modernbert"}
    | {"mpnet", "nomic_bert", "rembert", "roberta", "roformer", "squeezebert", "xlm-roberta"}
)
_WITH_NEXT_SENTENCE = ("bert", "ernie", "fnet", "megatron-bert", "mobilebert")
_MOST_HEADER_BYTES = 2**22


class Role(Enum):
    CAUSAL = "a causal model"
    ENCODER_DECODER = "an encoder-decoder"
    MASKED = "a masked model"
    ENCODER = "a text encoder"
    CLASSIFIER = "a classifier"
    TOKENIZER = "only a tokenizer"


_KINDS = {
    Role.CAUSAL: {"generate", "score", "embed"},
    Role.ENCODER_DECODER: {"generate", "score", "embed"},
    Role.MASKED: {"mask", "fill", "embed"},
    Role.ENCODER: {"embed"},
    Role.CLASSIFIER: {"classify"},
    Role.TOKENIZER: set(),
}


def find_role(checkpoint: Checkpoint) -> Role:
    if "config.json" not in checkpoint.files:
        return Role.TOKENIZER
    if "modules.json" in checkpoint.files:
        return Role.ENCODER
    config = checkpoint.config
    names = config.get("architectures") or []
    if names and all(name.endswith("ForSequenceClassification") for name in names):
        return Role.CLASSIFIER
    if names and all(name.endswith(_TASK_HEADS) for name in names):
        raise UsageError(
            f"'{checkpoint.name}' has a head ({names[0]}) that neither writes text nor scores a "
            "whole one. Name a language model, a sequence classifier or a sentence encoder."
        )
    if any(name.endswith("EncoderModel") for name in names):
        return Role.ENCODER
    if config.get("is_encoder_decoder"):
        return Role.ENCODER_DECODER
    if any(name.endswith("ForMaskedLM") for name in names):
        return Role.MASKED
    if config.get("model_type") in _ENCODERS and not config.get("is_decoder"):
        # ELECTRA's pre-training head spots replaced tokens, and predicts none.
        bare = [name.endswith("Model") or name == "ElectraForPreTraining" for name in names]
        return Role.ENCODER if any(bare) else Role.MASKED
    return Role.CAUSAL


def find_kinds(checkpoint: Checkpoint, role: Role) -> frozenset[str]:
    kinds = {"tokenize", *_KINDS[role]}
    if role is Role.MASKED and _has_next_sentence_head(checkpoint):
        kinds.add("follows")
    if "generate" in kinds and uses(checkpoint.chat_template, "tools"):
        kinds.add("tools")
    return frozenset(kinds)


def _has_next_sentence_head(checkpoint: Checkpoint) -> bool:
    """BERT's own configuration does not name the head, and fine-tuning drops it in silence."""
    if checkpoint.config.get("model_type") not in _WITH_NEXT_SENTENCE:
        return False
    try:
        with (checkpoint.folder / "model.safetensors").open("rb") as file:
            size = int.from_bytes(file.read(8), "little")
            return b"seq_relationship" in file.read(min(size, _MOST_HEADER_BYTES))
    except OSError:  # The names of the weights are not at hand, so loading will tell.
        return True
