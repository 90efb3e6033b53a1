"""A scan's files, tallied by Ray's workers."""

import math
import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.datachecks.corpus.tally import ScanPlan, Tally, merge, tally_file
from evenhand.inputs.source import STDIN, locate, source_name
from evenhand.inputs.stream import NoRows
from evenhand.inputs.tables.formats import files_of
from evenhand.models.cluster import session, shares

_Shard = tuple[Tally | None, list[str]]
"""A file's tally, if it has any rows, and its notes."""


def tally_on_ray(
    paths: Sequence[str | Path],
    plan: ScanPlan,
    notes: list[str],
    *,
    address: str,
    workers: int | None,
    monitor: Monitor,
) -> Tally:
    """The tally and the notes that one process would reach."""
    listed: list[list[str]] = [[] for _ in paths]
    inputs = [files_of(path, own) for path, own in zip(paths, listed, strict=True)]
    files = [file for own in inputs for file, _ in own]
    whole, noted, empty = Tally.empty(plan), {}, set()
    shards = _shards(files, partial(_Tallier, plan), address, workers, monitor)
    with monitor.progress("Scanning", len(files)) as advance, closing(shards):
        for place, (part, noted[place]) in shards:
            if part is None:
                empty.add(place)
            else:
                whole = merge(whole, part)
            advance(1)
    start = 0
    for path, own, listing in zip(paths, inputs, listed, strict=True):
        if empty.issuperset(range(start, start + len(own))):
            raise NoRows.of(source_name(path))
        notes += listing
        notes += [label + note for at, (_, label) in enumerate(own, start) for note in noted[at]]
        start += len(own)
    return whole


class _Tallier:
    def __init__(self, plan: ScanPlan) -> None:
        self._plan = plan

    def open(self, private: None) -> None:
        pass

    def serve(self, items: Mapping[int, tuple[Path, int]]) -> Iterator[tuple[int, _Shard]]:
        for place, (path, size) in items.items():
            if _size(path) != size:
                raise UsageError(
                    f"A Ray worker does not find the same {path}. Put the files where every node "
                    "has them at the same path, and do not write to them during the scan."
                )
            yield place, self.shard(path)

    def shard(self, path: str | Path) -> _Shard:
        notes: list[str] = []
        try:
            return tally_file(path, self._plan, notes), notes
        except NoRows:  # a folder may hold such a file
            return None, notes

    def close(self) -> None:
        pass


def _shards(
    files: Sequence[str | Path],
    make: Callable[[], _Tallier],
    address: str,
    workers: int | None,
    monitor: Monitor,
) -> Generator[tuple[int, _Shard], None, None]:
    stored = {}
    for place, file in enumerate(files):
        path = locate(file).absolute()
        ours = str(file) == STDIN or str(path).startswith(("/dev/stdin", "/dev/fd/", "/proc/"))
        if not ours and (size := _size(path)) is not None:
            stored[place] = (path, size)
        else:  # only this process can read its pipes
            yield place, make().shard(file)
    if not stored:
        return
    from evenhand.models.cluster.pool import Pool, nodes

    with session.joined(address, gpus=False):
        cores = math.ceil(sum(node.get("CPU", 0) for node in nodes()))
        share = shares.divide(nodes(), workers or cores, gpus=False, most=len(stored))
        share = replace(share, cpus=min(share.cpus, 1))
        # The largest go first, so that none is left to run alone at the end.
        order = sorted(stored, key=lambda place: -stored[place][1])
        with closing(Pool(make, share, [None] * share.workers, monitor.note)) as pool:
            yield from pool.run({place: stored[place]} for place in order)


def _size(path: Path) -> int | None:
    return path.stat().st_size if os.path.isfile(path) else None  # noqa: PTH113 - it never raises
