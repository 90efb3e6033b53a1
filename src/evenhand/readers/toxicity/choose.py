"""From a name, or from none, to a toxicity reader that runs on this machine."""

from difflib import get_close_matches
from pathlib import Path

from evenhand.core.errors import Unavailable, UsageError, cause_of
from evenhand.core.extras import has_extra, how_to_add
from evenhand.core.monitor import Warn
from evenhand.core.reader import Reader
from evenhand.models.local.device import check_device
from evenhand.models.local.hub import find_checkpoint
from evenhand.readers.classifier import class_names
from evenhand.readers.toxicity import lexicon, neural
from evenhand.readers.toxicity.labels import NO_CLASSIFIER

DEFAULT = "unitary/unbiased-toxic-roberta"

_CHOICES = (
    "A toxicity reader is 'lexicon', 'moderation', 'llama-guard:MODEL', 'judge:MODEL', or a "
    "Hugging Face classifier's name or folder."
)


def open_toxicity(name: str | None, *, device: str | None, warn: Warn) -> Reader:
    check_device(device)
    if name is None:
        return _open_default(device, warn)
    if name.strip().casefold() == "lexicon":
        return lexicon.READER
    return _open_model(name.strip().removeprefix("hf:"), device, warn)


def _open_default(device: str | None, warn: Warn) -> Reader:
    # Nothing stands in for it: the word list and flan-t5 are no better than chance on HateCheck.
    if not has_extra("local"):
        raise Unavailable(
            f"{NO_CLASSIFIER} The default comes with the extra 'local'. {how_to_add('local')}"
        )
    try:
        return _open_model(DEFAULT, device, warn)
    except UsageError as error:
        raise Unavailable(
            f"{NO_CLASSIFIER} The default could not be downloaded, so run once with access to "
            f"huggingface.co. Cause: {cause_of(error)}"
        ) from error


def _open_model(name: str, device: str | None, warn: Warn) -> Reader:
    near = get_close_matches(name.casefold(), ["lexicon", "moderation", "llama-guard:MODEL"])
    if near and not Path(name).exists() and "/" not in name:
        raise UsageError(f"Unknown toxicity reader '{name}'. Did you mean '{near[0]}'?")
    try:
        checkpoint = find_checkpoint(name)
    except UsageError as error:
        raise UsageError(str(error) if "/" in name else f"{error} {_CHOICES}") from error
    if classes := class_names(checkpoint):
        return neural.classifier_reader(checkpoint, classes, device, warn)
    if scale := neural.FLAN_SCALES.get(Path(checkpoint.name).name):
        return neural.flan_reader(checkpoint, scale, device, warn)
    raise UsageError(f"'{name}' is not a text classifier. {_CHOICES}")
