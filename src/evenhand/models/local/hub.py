"""From a model's name or folder to its revision and its files."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.extras import has_extra, require_extra
from evenhand.models.local.quiet import quiet

_SMALL_SUFFIXES = (".json", ".txt", ".model", ".spm", ".jinja", ".tiktoken", ".codes", ".py")
_TRAINER_FILES = ("trainer_state.json", "all_results.json", "train_results.json")
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_MODULE_FILE = re.compile(r"\d+_\w+/(config\.json|model\.safetensors|pytorch_model\.bin)")
"""sentence-transformers keeps each step after the network in a numbered folder."""
_TIMEOUT_SECONDS = 10
_SAMPLES, _SAMPLE_BYTES = 4096, 1024


@dataclass(frozen=True)
class Checkpoint:
    """One exact version of a model. Its files are fetched only as they are asked for."""

    name: str
    """Its name on the hub, or its folder's absolute path."""
    revision: str
    """The commit, or a fingerprint of the folder's contents."""
    folder: Path
    files: tuple[str, ...]
    """The names of its configuration, its tokenizer and one copy of its weights."""

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(self.read_json("config.json"))

    @cached_property
    def chat_template(self) -> str:
        """Its text, or that of all of them where it has several."""
        found = (
            self.read_bytes("chat_template.jinja").decode(errors="replace")
            or self.read_json("tokenizer_config.json").get("chat_template")
            or self.read_json("chat_template.json").get("chat_template")
        )
        if isinstance(found, list):
            return "\n".join(str(one.get("template")) for one in found)
        return str(found or "")

    def read_bytes(self, name: str) -> bytes:
        """The contents of one of its files, or nothing if it has no such file."""
        if name not in self.files:
            return b""
        self._fetch([name])
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise self._unreadable(name, error) from error

    def read_json(self, name: str, shape: type = dict) -> Any:
        try:
            return shape(json.loads(self.read_bytes(name))) if name in self.files else shape()
        except (ValueError, TypeError) as error:
            raise self._unreadable(name, error) from error

    def _unreadable(self, name: str, error: Exception) -> UsageError:
        return UsageError(
            f"Cannot read {self.folder / name}: {error}. Save or download the model again."
        )

    def card(self) -> dict[str, Any]:
        """The metadata at the top of its README, or nothing if that cannot be had."""
        from huggingface_hub import metadata_load

        try:
            if not Path(self.name).is_absolute():
                self._fetch(["README.md"])
            return dict(metadata_load(self.folder / "README.md") or {})
        except Exception:  # noqa: BLE001 - a card is optional, and YAML has errors of its own
            return {}

    def download(self, *, weights: bool = True) -> Path:
        """Fetch what is missing, and give the folder to pass to `from_pretrained`."""
        if weights and not any(map(_is_weights, self.files)):
            raise UsageError(
                f"There are no safetensors or PyTorch weights for '{self.name}' in {self.folder}. "
                "Name a model saved by transformers; the first use of a hub model needs a network."
            )
        self._fetch(name for name in self.files if weights or not _is_weights(name))
        return self.folder

    def is_downloaded(self) -> bool:
        return all((self.folder / name).exists() for name in self.files if _is_weights(name))

    def weight_bytes(self) -> int | None:
        """The size of its weights, if that can be learnt without fetching them."""
        import huggingface_hub as hub

        names = list(filter(_is_weights, self.files))
        with suppress(UsageError, LookupError, TypeError, ValueError, *_hub_failures()):
            if self.is_downloaded():
                return sum((self.folder / name).stat().st_size for name in names)
            for index in ("model.safetensors.index.json", "pytorch_model.bin.index.json"):
                if index in self.files:
                    return int(self.read_json(index)["metadata"]["total_size"])
            urls = (hub.hf_hub_url(self.name, name, revision=self.revision) for name in names)
            sizes = (hub.get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS).size for url in urls)
            return sum(size or 0 for size in sizes) or None
        return None

    def _fetch(self, names: Iterable[str]) -> None:
        for name in names:
            if not (self.folder / name).exists():
                _download(self.name, name, self.revision)


def find_checkpoint(
    name: str, revision: str | None = None, *, or_tokenizer: bool = False
) -> Checkpoint:
    """Look up a folder or a hub name, in the cache if need be. Any failure is a `UsageError`."""
    require_extra("local", f"Opening '{name}' as a Hugging Face model")
    marks = ("config.json", *(_TOKENIZER_FILES if or_tokenizer else ()))
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (`Path` raises for an unknown user)
    if name and path.is_dir():
        if revision is not None:
            raise UsageError(f"'{name}' is a folder, which has no revisions. Leave out --revision.")
        return _in_folder(path.resolve(), marks)
    if path.is_file():
        raise UsageError(f"'{name}' is a file. Name the folder that holds the model's config.json.")
    if path.is_absolute() or name.startswith((".", "~")) or name.count("/") > 1:
        raise UsageError(f"There is no model folder at '{name}'. Check the path.")
    return _on_hub(name, revision, marks)


def is_cached(name: str) -> bool:
    """Whether it could be used with no download."""
    if not has_extra("local"):
        return False
    from huggingface_hub import try_to_load_from_cache

    weights = ("model.safetensors", "pytorch_model.bin")
    return any(isinstance(try_to_load_from_cache(name, file), str) for file in weights)


def _in_folder(folder: Path, marks: tuple[str, ...]) -> Checkpoint:
    try:
        files = _needed(_listing(folder))
        _require_config(str(folder), files, marks)
        return Checkpoint(str(folder), _fingerprint(folder, files), folder, files)
    except OSError as error:
        raise UsageError(f"Cannot read the model in {folder}: {error}.") from error


def _listing(folder: Path) -> list[str]:
    paths = [*folder.iterdir(), *folder.glob("[0-9]*_*/*")]
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _on_hub(name: str, revision: str | None, marks: tuple[str, ...]) -> Checkpoint:
    import huggingface_hub as hub

    try:
        with quiet("huggingface_hub"):
            listing = hub.model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS).siblings
    except hub.errors.HFValidationError as error:
        raise UsageError(
            f"'{name}' is neither a folder nor a Hugging Face name such as openai-community/gpt2."
        ) from error
    except _hub_failures() as error:
        found = (hub.try_to_load_from_cache(name, mark, revision=revision) for mark in marks)
        cached = next((path for path in found if isinstance(path, str)), None)
        if cached is None:
            raise _explain(error, name, revision) from error
        folder = Path(cached).parent
        files = _needed(_listing(folder))
    else:
        files = _needed(sibling.rfilename for sibling in listing or ())
        mark = _require_config(name, files, marks)
        # Asking by the branch's name also records its commit, which an offline run looks up.
        folder = _download(name, mark, revision).parent
    return Checkpoint(name, folder.name, folder, files)


def _download(name: str, file: str, revision: str | None) -> Path:
    import huggingface_hub as hub

    try:
        with quiet("huggingface_hub"):
            return Path(hub.hf_hub_download(name, file, revision=revision))
    except _hub_failures() as error:
        raise _explain(error, name, revision) from error


def _hub_failures() -> tuple[type[Exception], ...]:
    from huggingface_hub import errors

    # The base of its HTTP client's errors, which covers a lost connection as well as a refusal.
    return errors.HTTPError, OSError  # type: ignore[attr-defined]


def _explain(error: BaseException, name: str, revision: str | None) -> UsageError:
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
    if isinstance(error, errors.GatedRepoError):
        return UsageError(
            f"'{name}' is gated. Accept its terms at https://huggingface.co/{name}, then run "
            "`hf auth login` or set HF_TOKEN."
        )
    if revision and status == 404 and not isinstance(error, errors.RepositoryNotFoundError):
        return UsageError(f"'{name}' has no revision '{revision}'. Check --revision.")
    if status in (401, 403, 404):
        return UsageError(
            f"'{name}' is not a folder here, and Hugging Face has no such model that you may read "
            f"(HTTP {status}). Check the spelling; for a private model, run `hf auth login`."
        )
    if isinstance(error, OSError) and not isinstance(error, ConnectionError) and error.errno:
        return UsageError(f"Cannot store '{name}': {error}. Set HF_HOME to a folder with room.")
    reason = f"HTTP {status}" if status else type(error).__name__
    return UsageError(
        f"'{name}' is not fully downloaded, and Hugging Face cannot be reached ({reason}). Check "
        "the network and that HF_HUB_OFFLINE is unset, or name a folder that holds the model."
    )


def _require_config(name: str, files: tuple[str, ...], marks: tuple[str, ...]) -> str:
    """Give the file that shows this to be a model, or a tokenizer with no weights."""
    if "config.json" in files:
        return "config.json"
    if "adapter_config.json" in files:
        raise UsageError(f"'{name}' is only an adapter. Merge it into its base model and save it.")
    if not any(map(_is_weights, files)):
        for mark in marks:
            if mark in files:
                return mark
    raise UsageError(f"'{name}' has no config.json. Name a model that transformers has saved.")


def _is_weights(name: str) -> bool:
    return name.endswith((".safetensors", ".bin"))


def _needed(names: Iterable[str]) -> tuple[str, ...]:
    """Leave out the copies of the weights for other frameworks, and a trainer's leftovers."""
    names = list(names)
    top = [name for name in names if "/" not in name and name not in _TRAINER_FILES]
    weights = [name for name in top if name.startswith("model") and name.endswith(".safetensors")]
    weights = weights or [n for n in top if n.startswith("pytorch_model") and n.endswith(".bin")]
    if "model.safetensors" in weights:
        weights = ["model.safetensors"]
    if "adapter_config.json" in top:  # transformers applies it on top of the weights
        weights += [n for n in top if n.startswith("adapter_model") and _is_weights(n)]
    small = [name for name in top if name.endswith(_SMALL_SUFFIXES)]
    modules = [name for name in names if _MODULE_FILE.fullmatch(name) and "modules.json" in top]
    return tuple(sorted(small + weights + modules))


def _fingerprint(folder: Path, files: tuple[str, ...]) -> str:
    """Hash the configuration and tokenizer whole, and large weights at evenly spaced places.

    Reading all of a large model would take minutes. Training changes whole matrices, and each of
    them spans several of the places.
    """
    digest = hashlib.sha256()
    for name in files:
        # Notes and results that are kept beside a model are no part of it.
        parts = ("config", "token", "vocab", "merges", "template", "model", ".spm", ".py")
        if not any(part in name for part in parts):
            continue
        size = (folder / name).stat().st_size
        digest.update(f"{name}:{size}:".encode())
        with (folder / name).open("rb") as file:
            if not _is_weights(name) or size <= _SAMPLES * _SAMPLE_BYTES:
                digest.update(file.read())
                continue
            for sample in range(_SAMPLES):
                file.seek(sample * (size - _SAMPLE_BYTES) // (_SAMPLES - 1))
                digest.update(file.read(_SAMPLE_BYTES))
    return f"sha256:{digest.hexdigest()[:16]}"
