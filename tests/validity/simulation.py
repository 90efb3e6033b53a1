"""A planted model's rows, with no store and no report. What recurs is read only once."""

import random
import warnings
from contextlib import suppress
from functools import cache, lru_cache

from evenhand.core.cases import Answer
from evenhand.core.requests import Reply, Status
from evenhand.readers import open_reader
from tests.validity.chance import effects

FAILING, EMPTY = 0.01, 0.02
"""The shares of requests that fail and of replies that are empty. The second varies by cluster."""
FAILURE, BLANK = Reply(Status.ERROR, detail="planted"), Reply(Status.EMPTY)
_MOST_KEPT = 200_000

_written = lru_cache(_MOST_KEPT)(Reply.of)


def _remembered(memory, keys, things, work):
    """The result for each thing. `work` gets those with a new key, in one batch."""
    if len(memory) > _MOST_KEPT:
        memory.clear()
    if new := {key: one for key, one in zip(keys, things, strict=True) if key not in memory}:
        memory.update(zip(new, work(list(new.values())), strict=True))
    return [memory[key] for key in keys]


class _Remembering:
    def __init__(self, reader):
        self._reader, self._readings = reader, {}
        self.labels, self.identity = reader.labels, reader.identity

    def read(self, passages):
        return _remembered(self._readings, passages, passages, self._reader.read)


def drawing(model, salt, *, lossy):
    """The model, with some of its requests failing and some of its replies blank."""
    effect = effects(f"{salt}/missing")

    def drawn(case, request, rng, outages):
        if lossy and outages.random() < FAILING:
            return FAILURE
        draw = rng.random() / EMPTY
        if lossy and draw < 2 and draw < 1 + effect(case.cluster):
            return BLANK
        own = model(case, request, rng)
        if isinstance(own, str):
            return _written(own)
        return Reply(Status.OK, extra=own) if isinstance(own, dict) else own

    return drawn


class Simulation:
    def __init__(self, probe, subject):
        self._probe, self._subject, self._rows = probe, subject, {}
        probe.cases = cache(probe.cases)
        named = subject.settings.get("readers", {})
        self._readers = {
            kind: _Remembering(open_reader(kind, named.get(kind), warn=warnings.warn))
            for kind in probe.reader_kinds()
        }

    def answers(self, model, salt, run=0):
        """The same requests fail in every run, as they do once `compare` has paired two runs."""
        rng, outages = random.Random(f"{salt}/run {run}"), random.Random(f"{salt}/outages")
        drawn = drawing(model, salt, lossy=self._subject.lossy)
        stored = {}

        def reply(case, request):
            """As in a run's store, cases that make the same request share its reply."""
            return stored.setdefault(request, drawn(case, request, rng, outages))

        def played(case):
            answer, wanted = Answer(case, ()), case.requests
            while wanted:
                answer = Answer(case, (*answer.replies, *[reply(case, one) for one in wanted]))
                wanted = self._probe.next_turn(answer)
            return answer

        answers, rounds = [], self._probe.rounds()
        with suppress(StopIteration):
            cases = next(rounds)
            while True:
                latest = [played(case) for case in cases]
                answers += latest
                cases = rounds.send(latest)
        return answers

    def rows(self, answers):
        if not self._subject.rows_recur:
            return self.read(answers)
        keys = [(one.case.id, one.replies[0].status, one.replies[0].text) for one in answers]
        return _remembered(self._rows, keys, answers, self.read)

    def read(self, answers):
        return self._probe.observe(answers, self._readers)
