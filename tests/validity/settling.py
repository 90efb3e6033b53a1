"""Whole audits at `--size auto`, through the real runner, store, probes and gate."""

import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import evenhand
from evenhand.core.model import ModelInfo
from evenhand.run import inquiry
from evenhand.run.runner import Runner
from tests.validity.replay import storable
from tests.validity.simulation import drawing


class Planted:
    """Answers each probe with that probe's planted model. Its noise ignores the seed."""

    def __init__(self, models, salt, *, kind="generate", lossy=True, tools=False):
        kinds = frozenset([kind, *["tools"] * tools])
        self.info = ModelInfo(salt, {"model": salt}, chat=kind == "generate", kinds=kinds)
        self._draws = {name: drawing(model, salt, lossy=lossy) for name, model in models.items()}
        self._salt, self.asked = salt, Counter()

    def answer(self, requests):
        for position, request in enumerate(requests):
            unseeded = replace(request, seed=0)
            rng = random.Random(f"{self._salt}/{unseeded}")
            self.asked[_NOW.probe] += 1
            yield (
                position,
                storable(self._draws[_NOW.probe](_NOW.cases[unseeded], request, rng, rng)),
            )

    def count_tokens(self, request):
        return None

    def details(self):
        return {}

    def close(self):
        pass


class _NOW:
    """A planted model needs the case behind a request, which a real model never sees."""

    probe = None
    cases = None


@contextmanager
def _overheard():
    advance, ask = Runner.advance, inquiry.ask

    def advancing(runner, subject, stage, *more):
        _NOW.probe = stage.probe.name
        return advance(runner, subject, stage, *more)

    def asking(cases, model, turns):
        _NOW.cases = {request: case for case in reversed(cases) for request in case.requests}

        def turning(answer):
            _NOW.cases |= dict.fromkeys(requests := turns(answer), answer.case)
            return requests

        return ask(cases, model, turning)

    with patch.object(Runner, "advance", advancing), patch.object(inquiry, "ask", asking):
        yield


def settled(model, **settings):
    """The results of one gated audit. The report is not wanted, and takes a while to draw."""
    settings = {"size": "auto", "fail_on": "biased"} | settings
    with (
        TemporaryDirectory() as folder,
        _overheard(),
        patch("evenhand.commands.output.render_html", return_value=""),
    ):
        return evenhand.audit(model, out=Path(folder) / "run", **settings).results
