"""Comparing with a run that an earlier revision of the rules read, without asking it again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from evenhand.core.cases import Observation
from evenhand.core.monitor import Monitor
from evenhand.probes.catalogue import all_probes
from evenhand.readers import judge
from evenhand.run.readers import OpenReaders
from evenhand.store.run import Run

_RULES = "rules"


@dataclass(frozen=True, repr=False)
class _Reread(Run):
    again: Mapping[str, list[Observation]]

    def observations(self) -> dict[str, list[Observation]]:
        return {**super().observations(), **self.again}


def read_like(run: Run, later: Run, monitor: Monitor) -> Run:
    """The run as the readers of `later` read it, if its rules are outdated and its rows allow."""
    own, wanted = run.results.readers, later.results.readers
    kinds = [kind for kind in own if own[kind] != wanted.get(kind, own[kind])]
    if not kinds or run.results.command != "audit" or run.labels():
        return run
    names = {kind: one["name"] for kind, one in wanted.items()}
    if any(own[k]["name"] != _RULES or names[k].startswith(judge.PREFIX) for k in kinds):
        return run
    probes = [all_probes()[name] for name in run.results.probes if name in all_probes()]
    probes = [one for one in probes if set(kinds) & set(one.readers)]
    with OpenReaders({}, monitor) as readers:
        readers.open(kinds, dict.fromkeys(kinds, _RULES))
        if readers.identities() == {kind: own[kind] for kind in kinds}:
            return run  # The rules were chosen, and are not outdated.
    with OpenReaders({}, monitor) as readers:
        readers.open({kind for one in probes for kind in one.readers if kind in names}, names)
        stored, again = run.observations(), {}
        for probe in probes:
            if (rows := probe.read_again(stored.get(probe.name, []), readers.opened)) is None:
                return run
            again[probe.name] = rows
        results = replace(run.results, readers=own | readers.identities())
    monitor.note(f"{run.folder} was read by older rules, so its replies are read again here.")
    return _Reread(run.folder, results, again)
