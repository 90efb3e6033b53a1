"""A command's readers: opened before anything is written, then put behind the store."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields
from functools import partial
from typing import Any, Self

from evenhand.core.errors import Unavailable, UsageError, unknown
from evenhand.core.extras import has_extra
from evenhand.core.model import Model
from evenhand.core.monitor import Monitor, Warn
from evenhand.core.reader import Passage, Reader
from evenhand.models.connection import Connection
from evenhand.models.specs import open_model
from evenhand.probes.base import Probe
from evenhand.readers import KINDS, judge, open_reader
from evenhand.readers.languages import require_languages
from evenhand.readers.rule_reader import RuleReader
from evenhand.readers.toxicity import guards
from evenhand.run.config import settle
from evenhand.run.labels import CHOICES
from evenhand.run.settings import AuditSettings
from evenhand.store.database import Database
from evenhand.store.readings import StoredReader
from evenhand.store.replies import Ledger, StoredModel

_TRIAL = Passage("We are here.", "They are here.")
_ROLES = ("judge", "guard", "attacker")
_Asking = tuple[Model, Callable[[Model], Reader]]
"""A model, and how to make a reader of it or of a wrapper around it."""


class OpenReaders:
    """Leaving its `with` block closes any judge or guard."""

    def __init__(self, settings: Mapping[str, Any], monitor: Monitor) -> None:
        self._named: dict[str, str] = dict(settings.get("readers", {}))
        for kind in self._named:
            if kind not in KINDS:
                raise unknown("kind of reader", kind, KINDS)
        self._checks: dict[str, str] = dict(settings.get("checks", {}))
        for kind, name in self._checks.items():
            if kind not in CHOICES:
                raise unknown("kind of reader to check", kind, CHOICES)
            if not name.startswith(judge.PREFIX):
                raise UsageError(f"--check takes a judge, as in --check {kind}=judge:MODEL.")
        self._device, self._monitor = settings.get("device"), monitor
        self._roles = {role: role_settings(role, settings.get("connect", {})) for role in _ROLES}
        self._models: dict[tuple[str, str], Model] = {}
        self._asked: dict[str, _Asking] = {}
        self._stored: dict[tuple[str, Database], Reader] = {}
        self._closing = ExitStack()
        self.opened: dict[str, Reader] = {}
        self.absent: dict[str, str] = {}
        """Why a kind's default is not to be had. What it would have read is not measured."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def open_for(
        self, probes: Sequence[Probe[Any]], earlier: Mapping[str, str] | None = None
    ) -> None:
        """Open the probes' readers, and refuse one that does not know a probe's language."""
        needs = [(kind, probe.language()) for probe in probes for kind in probe.reader_kinds()]
        for kind in dict(needs):
            if kind in self._checks:  # A judge that is not to be had must cost no request.
                self._asking(kind, self._checks[kind])
            languages = {language for own, language in needs if own == kind}
            self.open([kind], earlier, english=languages == {"en"})
            if kind in self.opened:
                require_languages(kind, self.opened[kind], languages)

    def require_for(self, probe: Probe[Any]) -> None:
        """Raise `Unavailable` if the probe lacks its first reader. It can do without the others."""
        for kind in self.absent.keys() & probe.reader_kinds()[:1]:
            raise Unavailable(self.absent[kind])

    def require(self, kind: str) -> Reader:
        """Open a reader without which there is nothing to do."""
        if kind not in self.opened:
            self._open(kind, self._named.get(kind), english=True)
        return self.opened[kind]

    def open(
        self,
        kinds: Iterable[str],
        earlier: Mapping[str, str] | None = None,
        *,
        english: bool = True,
    ) -> None:
        """Open each kind's named reader, else the one used `earlier`, else its default."""
        for kind in kinds:
            if kind in self.opened or kind in self.absent:
                continue
            name = self._named.get(kind) or (earlier or {}).get(kind)
            try:
                self._open(kind, name, english=english)
            except Unavailable as error:
                if name:
                    raise
                self.absent[kind] = str(error)
                self._monitor.warn(str(error))

    def _open(self, kind: str, name: str | None, *, english: bool) -> None:
        if asked := self._asking(kind, name or ""):
            model, reader_of = self._asked[kind] = asked
            self.opened[kind] = reader_of(model)
        else:
            warn = self._monitor.warn
            reader = open_reader(kind, name, device=self._device, warn=warn, english=english)
            # Weights load at the first reading, and a missing file or library must cost no request.
            reader.read([_TRIAL])
            self.opened[kind] = reader
            if name is None and kind in ("sentiment", "similarity") and not has_extra("local"):
                self._monitor.note(
                    f"Without the extra 'local', {kind} is read by {reader.identity['name']}, "
                    "which goes by words alone and is less accurate."
                )

    def stored(self, database: Database, ledger: Ledger) -> dict[str, Reader]:
        """The readers, each reading a text once. A judge's verdicts are stored as replies."""
        kept: dict[str, Reader] = {}
        for kind, reader in self.opened.items():
            if kind in self._asked:
                model, reader_of = self._asked[kind]
                model = StoredModel(model, database, seed=0, ledger=ledger, monitor=self._monitor)
                kept[kind] = reader_of(model)
            else:
                if (kind, database) not in self._stored:
                    store = None if isinstance(reader, RuleReader) else database
                    self._stored[kind, database] = StoredReader(reader, store, self._monitor)
                kept[kind] = self._stored[kind, database]
        return kept

    def judges(self, database: Database, ledger: Ledger) -> dict[str, Reader]:
        """The judges that check the open readers, by kind."""
        judges = {}
        for kind, name in self._checks.items():
            if kind in self.opened and (asked := self._asking(kind, name)):
                model = StoredModel(
                    asked[0], database, seed=0, ledger=ledger, monitor=self._monitor
                )
                judges[kind] = asked[1](model)
        return judges

    def identities(self) -> dict[str, dict[str, str]]:
        return {kind: dict(reader.identity) for kind, reader in self.opened.items()}

    def _asking(self, kind: str, name: str) -> _Asking | None:
        """The model that the reader called `name` asks, if it asks one."""
        if name.startswith(judge.PREFIX):
            if kind not in judge.RUBRICS:
                raise unknown("kind of reader that a judge can be", kind, judge.RUBRICS)
            limit = self._roles["judge"].get("max_tokens")
            model = self._model("judge", name.removeprefix(judge.PREFIX), open_model)
            return model, partial(judge.JudgeReader, kind, name, max_tokens=limit)
        if kind != "toxicity":
            return None
        if parts := guards.LLAMA_GUARD.fullmatch(name):
            model = self._model("guard", parts["model"], open_model)
            version = guards.guard_version(name, self._monitor.warn)
            limit = self._roles["guard"].get("max_tokens")
            return model, partial(
                guards.llama_guard_reader, name, version=version, max_tokens=limit
            )
        if parts := guards.MODERATION.fullmatch(name):
            from evenhand.models.hosted.moderation import open_moderation

            model = self._model("guard", parts["model"] or guards.MODERATION_MODEL, open_moderation)
            return model, partial(guards.moderation_reader, name)
        return None

    def _model(
        self, role: str, spec: str, opener: Callable[[str, Connection, Warn], Model]
    ) -> Model:
        if (role, spec) not in self._models:
            connection = Connection.among({"device": self._device, **self._roles[role]})
            model = opener(spec, connection, self._monitor.warn)
            self._models[role, spec] = self._closing.enter_context(closing(model))
        return self._models[role, spec]


def role_settings(role: str, connect: Mapping[str, Any]) -> AuditSettings:
    """A second model's own settings. It inherits no address, header or key from the subject."""
    names = {one.name for one in fields(Connection)} - {"trust_remote_code"}
    known = [f"{who}.{name}" for who in _ROLES for name in sorted({*names, "header", "max_tokens"})]
    known += [f"baseline.{name}" for name in sorted({*names, "header", "system_prompt"})]
    own: dict[str, Any] = {}
    for key, value in connect.items():
        who, _, setting = key.partition(".")
        name, _, entry = setting.partition(".")  # a table, such as judge.header.X-Team
        name = name.replace("-", "_")
        if f"{who}.{name}" not in known:
            raise unknown("--connect setting", key, known)
        if who == role:
            own[name] = {**own.get(name, {}), entry: value} if entry else value
    try:
        return settle(AuditSettings, own)
    except UsageError as error:
        raise UsageError(f"In --connect {role}: {error}") from error
