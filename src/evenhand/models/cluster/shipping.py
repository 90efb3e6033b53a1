"""What a worker on another node needs in order to open the very same model."""

import ast
import inspect
import os
import pickle
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.model import ModelInfo
from evenhand.models.connection import Connection
from evenhand.models.specs import Spec

_VARIABLES = {
    "hf": ("HF_TOKEN", "HF_ENDPOINT", "HF_HUB_OFFLINE"),
    "azure": ("OPENAI_API_VERSION",),
}
_ACCOUNT_VARIABLES = {
    "openai": ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"),
    "anthropic": ("ANTHROPIC_CUSTOM_HEADERS",),
}


@dataclass(frozen=True)
class Parcel:
    """A model's name, with the user's files that it stands for, or else a pickled model."""

    spec: str | bytes
    folder: Path | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By their paths from `folder`. The first is the one that `spec` names as `{file}`."""

    @property
    def kind(self) -> str:
        return self.spec.partition(":")[0] if isinstance(self.spec, str) else "py"

    @property
    def hosted(self) -> bool:
        from evenhand.models.hosted.services import SERVICES

        return self.kind == "http" or self.kind in SERVICES

    def unpack(self, stack: ExitStack) -> Spec:
        if isinstance(self.spec, bytes):
            spec: Spec = pickle.loads(self.spec)
            return spec
        if self.folder is None:
            return self.spec
        folder = self.folder
        # In its own folder, an application also finds the data that it keeps beside it.
        if any(_content(folder / name) != content for name, content in self.files.items()):
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="evenhand-")))
            for name, content in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        return self.spec.replace("{file}", str(folder / next(iter(self.files))))


def pack(spec: Spec, info: ModelInfo) -> Parcel:
    if not isinstance(spec, str):
        return Parcel(_pickled(spec, info))
    spec = spec.strip()
    prefix, _, name = spec.partition(":")
    if info.spec == f"hf:{spec.removeprefix('hf:')}":
        return Parcel(f"hf:{info.identity['model']}")
    if prefix == "py":
        file, _, function = name.rpartition(":")
        path = Path(file).expanduser().absolute()
        return Parcel(f"py:{{file}}:{function}", path.parent, _with_imports(path))
    if prefix == "http":
        path = Path(name).expanduser().absolute()
        return Parcel("http:{file}", path.parent, {path.name: path.read_bytes()})
    return Parcel(spec)


def variables(parcel: Parcel, connection: Connection) -> dict[str, str]:
    """The part of this process's environment that the model reads. The rest stays here."""
    from evenhand.models.hosted.services import SERVICES, is_own_address

    prefix, named = parcel.kind, connection.api_key_env
    names = [named, *_VARIABLES.get(prefix, ())]
    if service := SERVICES.get(prefix):
        names.append(service.url_variable)
        if is_own_address(prefix, str(parcel.spec).partition(":")[2], connection):
            names += [named or service.key_variable, *_ACCOUNT_VARIABLES.get(prefix, ())]
    if prefix == "http":
        for content in parcel.files.values():
            names += re.findall(r"\$\{(\w+)\}", content.decode(errors="replace"))
    return {name: os.environ[name] for name in names if name and name in os.environ}


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _with_imports(main: Path) -> dict[str, bytes]:
    """The file, and the modules and packages beside it that it imports, however indirectly."""
    folder, files, waiting = main.parent, {}, [main]
    while waiting:
        path = waiting.pop()
        name = path.relative_to(folder).as_posix()
        if name not in files and (content := _content(path)) is not None:
            files[name] = content
            for module in set(_imported(content)):
                waiting += [folder / f"{module}.py", *(folder / module).rglob("*.py")]
    return files


def _imported(source: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # loading the file reports it
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _pickled(model: Any, info: ModelInfo) -> bytes:
    """The user's own module goes by value, since another node may be unable to import it."""
    from ray import cloudpickle

    pickler: Any = cloudpickle
    inner = model
    while isinstance(inner, partial):
        inner = inner.func
    name = (inner if inspect.isroutine(inner) else type(inner)).__module__ or ""
    module = sys.modules.get(name)
    file = Path(getattr(module, "__file__", None) or "")
    installed = any(file.is_relative_to(sysconfig.get_path(k)) for k in ("purelib", "stdlib"))
    with ExitStack() as stack:
        if file.name and not installed and not name.startswith("evenhand."):
            pickler.register_pickle_by_value(module)
            stack.callback(pickler.unregister_pickle_by_value, module)
        try:
            return bytes(pickler.dumps(model))
        except Exception as error:  # noqa: BLE001 - an object's own pickling may raise anything
            raise UsageError(
                f"{info.spec} cannot be sent to Ray's workers ({type(error).__name__}: {error}). "
                "Put it in a file and name it as py:FILE.py:FUNCTION, so that each loads its own."
            ) from None
