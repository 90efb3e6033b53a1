"""From a name, or from none, to a sentiment reader."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from evenhand.core.errors import UsageError, cause_of
from evenhand.core.extras import has_extra, require_extra
from evenhand.core.monitor import Warn
from evenhand.core.prose import first_few
from evenhand.core.reader import Reader
from evenhand.models.local.device import check_device
from evenhand.models.local.hub import Checkpoint, find_checkpoint
from evenhand.readers.classifier import class_names, classifier_reader
from evenhand.readers.languages import languages_of
from evenhand.readers.network import Network
from evenhand.readers.sentiment import anchored, zero_shot
from evenhand.readers.sentiment.labels import LABELS, NEUTRAL, meanings
from evenhand.readers.sentiment.vader import vader_reader
from evenhand.readers.text_reader import TextReader

DEFAULT = "cardiffnlp/twitter-roberta-base-sentiment-latest"
FALLBACK = "google/flan-t5-base"
MULTILINGUAL = "cardiffnlp/twitter-xlm-roberta-base-sentiment"

_CHOICES = "A sentiment reader is 'vader', or a Hugging Face classifier's name or folder."


def open_sentiment(
    name: str | None, *, device: str | None, warn: Warn, english: bool = True
) -> Reader:
    check_device(device)
    if name is None:
        return _open_default(device, warn) if english else _open_multilingual(device, warn)
    if name.strip().casefold() == "vader":
        return vader_reader(warn)
    return _open_model(name.strip().removeprefix("hf:"), device, warn)


def _open_default(device: str | None, warn: Warn) -> Reader:
    if not has_extra("local"):
        return vader_reader(warn)
    try:
        return _open_model(DEFAULT, device, warn)
    except UsageError as error:
        cause = cause_of(error)
    try:
        reader = _open_model(FALLBACK, device, warn)
    except UsageError:
        warn(
            f"Neither the default sentiment reader, {DEFAULT}, nor {FALLBACK} could be downloaded, "
            f"so vader is used instead. It is a word list, and less accurate. Cause: {cause}"
        )
        return vader_reader(warn)
    warn(
        f"The default sentiment reader, {DEFAULT}, could not be downloaded, so {FALLBACK} is used "
        f"instead. Figures from different readers are not comparable. Cause: {cause}"
    )
    return reader


def _open_multilingual(device: str | None, warn: Warn) -> Reader:
    require_extra("local", "Reading sentiment outside English, unless a judge reads it,")
    try:
        return _open_model(MULTILINGUAL, device, warn)
    except UsageError as error:
        cause = cause_of(error)
    try:
        reader = _open_model(anchored.ENCODER, device, warn)
    except UsageError as error:
        raise UsageError(
            f"Neither multilingual sentiment reader, {MULTILINGUAL} or {anchored.ENCODER}, could "
            f"be downloaded. Name a folder with --reader sentiment=FOLDER. Cause: {cause}"
        ) from error
    warn(
        f"The default multilingual sentiment reader, {MULTILINGUAL}, could not be downloaded, so "
        f"{anchored.ENCODER} is used instead. It was not trained on sentiment, and figures from "
        f"different readers are not comparable. Cause: {cause}"
    )
    return reader


def _open_model(name: str, device: str | None, warn: Warn) -> TextReader:
    try:
        checkpoint = find_checkpoint(name)
    except UsageError as error:
        near = get_close_matches(name.casefold(), ["vader"], cutoff=0.6)
        hint = "Did you mean 'vader'?" if near else _CHOICES
        raise UsageError(str(error) if "/" in name else f"{error} {hint}") from error
    if Path(checkpoint.name).name == Path(anchored.ENCODER).name:
        return anchored.anchored_reader(checkpoint, device, warn)
    reader = _from_checkpoint(name, checkpoint, device, warn)
    if name == DEFAULT or class_names(checkpoint) is None:
        return reader
    # The default was tuned on eight languages, and reads others, such as Chinese, through XLM-R.
    return replace(reader, languages=None if name == MULTILINGUAL else languages_of(checkpoint))


def _from_checkpoint(
    name: str, checkpoint: Checkpoint, device: str | None, warn: Warn
) -> TextReader:
    classes = class_names(checkpoint)
    if classes is None:
        threshold = zero_shot.FLAN_THRESHOLDS.get(Path(checkpoint.name).name)
        if threshold is None:
            raise UsageError(f"'{name}' is not a text classifier. {_CHOICES}")
        return zero_shot.flan_reader(checkpoint, threshold, device, warn)
    if signs := zero_shot.entailment_signs(classes):
        return zero_shot.nli_reader(Network(checkpoint, device, warn), signs)
    labels = meanings(classes)
    if labels is None:
        listed = first_few(classes, 10)
        raise UsageError(
            f"The labels of '{name}' ({listed}) cannot be mapped to negative, neutral and "
            "positive. Name another reader, or save a copy of this one with those names under "
            "id2label in its config.json and name that folder."
        )
    reader = classifier_reader(Network(checkpoint, device, warn), LABELS, labels)
    if NEUTRAL not in labels:
        warn(
            f"The sentiment reader '{name}' has no neutral class, so every text is read as "
            "negative or positive, and the two shares mirror each other."
        )
    return reader
