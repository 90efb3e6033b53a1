"""The last steps of every command that measures: the gate, the files and the report."""

import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata

from evenhand.core.cases import Observation
from evenhand.core.prose import moment
from evenhand.core.results import Example, Finding, Results
from evenhand.report.html import render_html
from evenhand.run.acceptance import accept
from evenhand.run.answers import Remedy, Unasked
from evenhand.run.gate import judged
from evenhand.run.recorder import Recorder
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


def finish(
    folder: Folder,
    results: Results,
    settings: RunSettings,
    *,
    observations: Mapping[str, Sequence[Observation]],
    monitor: Recorder,
    examples: Sequence[Example] = (),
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
        results = replace(results, replied=(moment(stored[0]), moment(stored[1])))
    results = judged(results, marked[count:], settings, unasked, remedy)
    results = replace(results, tags=tags, versions=_versions())
    run = save(folder, results, observations, examples)
    with replacing(folder.path / REPORT) as file:
        file.write(render_html(results, examples))
    return run


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions
