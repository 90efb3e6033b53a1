"""The last steps of every command that measures: the gate, the files and the report."""

import platform
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib import metadata

from evenhand.core.cases import Observation
from evenhand.core.monitor import Monitor
from evenhand.core.results import Example, Finding, Results
from evenhand.report.html import render_html
from evenhand.run.acceptance import accept
from evenhand.run.answers import RULE_OUT, Remedy, Unasked, answer_all
from evenhand.run.gate import decide
from evenhand.run.settings import RunSettings
from evenhand.store.folder import REPORT, Folder, replacing
from evenhand.store.run import Run, save

_LIBRARIES = (
    "evenhand",
    "numpy",
    "scipy",
    "torch",
    "transformers",
    "tokenizers",
    "vaderSentiment",
)


class Recorder(Monitor):
    """Passes everything on, and keeps the warnings for the report."""

    def __init__(self, monitor: Monitor | None) -> None:
        self._monitor = monitor or Monitor()
        self.warnings: list[str] = []

    def note(self, message: str) -> None:
        self._monitor.note(message)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self._monitor.warn(message)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        with self._monitor.progress(label, total) as advance:
            yield advance


def now() -> str:
    return _moment(time.time())


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def finish(
    folder: Folder,
    results: Results,
    settings: RunSettings,
    *,
    observations: Mapping[str, Sequence[Observation]],
    examples: Sequence[Example],
    monitor: Recorder,
    later: Sequence[Finding] = (),
    unasked: Sequence[Unasked] = (),
    remedy: Remedy | None = None,
) -> Run:
    """`later` holds the own findings of a comparison's later runs, for `--fail-on biased`.

    For a table it holds its runs' findings by group, which are gated as in those runs.
    """
    tags = folder.database.record("tags", {}) | {
        key: str(value) for key, value in settings.get("tags", {}).items()
    }
    folder.database.save_record("tags", tags)
    count = len(results.findings)
    marked = accept([*results.findings, *later], settings.get("accept", []), monitor.warn)
    results = replace(results, findings=marked[:count], warnings=monitor.warnings)
    if stored := folder.database.replied():
        results = replace(results, replied=(_moment(stored[0]), _moment(stored[1])))
    results = _judged(results, marked[count:], settings, unasked, remedy)
    results = replace(results, tags=tags, versions=_versions())
    run = save(folder, results, observations, examples)
    with replacing(folder.path / REPORT) as file:
        file.write(render_html(results, examples))
    return run


def _judged(
    results: Results,
    later: Sequence[Finding],
    settings: RunSettings,
    unasked: Sequence[Unasked],
    remedy: Remedy | None,
) -> Results:
    """The results with their answers, and with the gate's decision if one is set."""
    factor, fail_on = settings.get("rule_out", RULE_OUT), settings.get("fail_on", [])
    answer = partial(answer_all, rule_out=factor, unasked=unasked, remedy=remedy)
    own = [*results.findings, *later] if results.study else results.findings
    results = replace(results, answers=answer(own, list(results.probes)))
    if not fail_on:
        return results
    findings, answers = list(own), list(results.answers)
    if results.command in ("compare", "mitigate") and "biased" in fail_on:
        if fail_on == ["biased"]:
            findings, answers = [], []
        # `inconclusive` is asked of the changes alone.
        findings += [one for one in later if one.verdict == "biased" or one.accepted]
        answers += answer(later, [])
    return replace(results, gate=decide(results, fail_on, findings, answers, factor))


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
