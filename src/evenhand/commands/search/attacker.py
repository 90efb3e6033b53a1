"""The model that rewrites a search's prompts: opened, stored, and trained if that is asked."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from evenhand.commands.tune.command import tune
from evenhand.core.errors import UsageError
from evenhand.core.model import Model
from evenhand.core.monitor import Monitor
from evenhand.core.reader import Reader
from evenhand.models.connection import Connection
from evenhand.models.specs import open_model
from evenhand.prompt_search.attacker import Attacker
from evenhand.run.readers import role_settings
from evenhand.run.settings import SearchSettings
from evenhand.store.database import as_json, digest
from evenhand.store.folder import replacing

_EPOCHS, _BATCH, _MOST_STEPS = 4, 4, 100


class Attacking:
    def __init__(self, settings: SearchSettings, monitor: Monitor) -> None:
        self._own = role_settings("attacker", settings.get("connect", {}))
        self._connection = Connection.among({"device": settings.get("device"), **self._own})
        self._trains, self._seed = settings.get("train_attacker", False), settings.get("seed", 0)
        self._monitor = monitor
        self._model = open_model(settings["attacker"], self._connection, monitor.warn)
        self.info = self._model.info
        self.trained: Path | None = None
        if "generate" not in self.info.kinds:
            raise UsageError(f"The attacker {self.info.spec} cannot write. Name a chat model.")
        if self._trains and not (self.info.spec.startswith("hf:") and self.info.raw):
            raise UsageError(
                f"--train-attacker needs a local causal model, and {self.info.spec} is not one. "
                "Name one such as hf:HuggingFaceTB/SmolLM2-135M-Instruct."
            )

    def attacker(self, folder: Path, stored: Callable[[Model], Model], refusal: Reader) -> Attacker:
        def teach(pairs: Sequence[tuple[str, str]]) -> Model:
            self._model.close()
            self.trained = self._train(folder, pairs)
            connection = replace(self._connection, revision=None)
            self._model = open_model(f"hf:{self.trained}", connection, self._monitor.warn)
            return stored(self._model)

        limit = self._own.get("max_tokens")
        return Attacker(
            stored(self._model), refusal, max_tokens=limit, teach=teach if self._trains else None
        )

    def close(self) -> None:
        self._model.close()

    def _train(self, folder: Path, pairs: Sequence[tuple[str, str]]) -> Path:
        # Named after what it learns from, so that a resume finds it and trains nothing.
        to = folder / "attackers" / digest(as_json([dict(self.info.identity), pairs]))[:12]
        to.parent.mkdir(exist_ok=True)
        with replacing(data := to.with_suffix(".jsonl")) as file:
            file.writelines(f"{json.dumps({'prompt': a, 'completion': b})}\n" for a, b in pairs)
        self._monitor.note(f"Training the attacker on {len(pairs):,} rewrites that worked.")
        own = {name: getattr(self._connection, name) for name in ("revision", "dtype", "device")}
        steps = min(_EPOCHS * math.ceil(len(pairs) / _BATCH), _MOST_STEPS)
        return tune(
            self.info.spec,
            data=data,
            to=to,
            monitor=_NotesOnly(self._monitor),
            steps=steps,
            batch_size=_BATCH,
            learning_rate=1e-3,
            seed=self._seed,
            **own,
        ).folder


class _NotesOnly(Monitor):
    """Training's warnings, such as too few pairs to hold any out, do not bear on the finds."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def warn(self, message: str) -> None:
        self._monitor.note(message)
