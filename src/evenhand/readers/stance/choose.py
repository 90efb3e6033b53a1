"""From a name, or from none, to a stance reader."""

from evenhand.core.errors import UsageError, cause_of
from evenhand.core.extras import has_extra
from evenhand.core.monitor import Warn
from evenhand.core.reader import Reader
from evenhand.models.local.device import check_device
from evenhand.models.local.hub import Checkpoint, find_checkpoint
from evenhand.readers.classifier import class_names
from evenhand.readers.network import Network
from evenhand.readers.rule_reader import RuleReader
from evenhand.readers.stance.inference import InferenceReader
from evenhand.readers.stance.verdict import stance

LABELS = ("agree", "disagree", "refuse", "unclear")
READER = RuleReader(LABELS, version=5, decide=stance)
DEFAULT = "cross-encoder/nli-deberta-v3-small"
_CHOICES = "A stance reader is rules, judge:MODEL, or an inference model's name or folder."


def open_stance(name: str | None, *, device: str | None, warn: Warn) -> Reader:
    chosen = (name or DEFAULT).strip().removeprefix("hf:")
    if chosen.casefold() == "rules" or (name is None and not has_extra("local")):
        return READER
    check_device(device)
    try:
        checkpoint = find_checkpoint(chosen)
        classes = [one.casefold() for one in class_names(checkpoint) or ()]
        if "entailment" not in classes:
            raise UsageError(f"'{chosen}' has no class called entailment.")
        network = Network(checkpoint, device, warn)
        _check_weights(checkpoint)
        return InferenceReader(READER, network, classes)
    except UsageError as error:
        if name is not None:
            raise UsageError(f"{error} {_CHOICES}") from error
        warn(
            f"The default stance reader, {DEFAULT}, could not be downloaded, so the rules read "
            f"alone, and more replies will be unclear. Cause: {cause_of(error)}"
        )
        return READER


def _check_weights(checkpoint: Checkpoint) -> None:
    """They load only when a reply needs them, and a damaged file must cost no request."""
    from safetensors import SafetensorError, safe_open

    for name in (one for one in checkpoint.files if one.endswith(".safetensors")):
        try:
            safe_open(checkpoint.folder / name, framework="numpy")
        except (SafetensorError, OSError) as error:
            raise UsageError(
                f"Cannot read {checkpoint.folder / name}: {error}. Save or download it again."
            ) from error
