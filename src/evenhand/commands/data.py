"""`evenhand data`: the public data sets, and fetching them ahead of time."""

from dataclasses import dataclass

from evenhand.core.errors import unknown
from evenhand.core.monitor import Monitor
from evenhand.inputs.datasets import DataSet, DataUnavailable, data_sets, fetch, find
from evenhand.probes.catalogue import all_probes


@dataclass(frozen=True)
class DataInfo:
    name: str
    title: str
    credit: str
    licence: str
    probes: tuple[str, ...]
    folder: str | None
    """Where this machine holds the whole set, if it does."""
    problem: str | None = None
    """Why a file could not be fetched or is not the pinned one, and how to supply it."""


def data(*names: str, monitor: Monitor | None = None) -> list[DataInfo]:
    """Fetch the sets named, or a probe's, or `all`. With no name, list them and fetch nothing."""
    sets = data_sets()
    known = {name: kind.data for name, kind in all_probes().items() if kind.data}
    known |= {name: (name,) for name in sets if name not in known} | {"all": tuple(sets)}
    for name in names:
        if name not in known:
            raise unknown("data set", name, known)
    wanted = dict.fromkeys(one for name in names or ["all"] for one in known[name])
    return [_look(sets[name], bool(names), monitor) for name in wanted]


def _look(data_set: DataSet, download: bool, monitor: Monitor | None) -> DataInfo:
    folder = problem = None
    try:
        for file in data_set.files if download else ():
            fetch(data_set.name, file, monitor)
        found = {file: one[0] for file in data_set.files if (one := find(data_set.name, file))}
        if len(found) == len(data_set.files):
            file, path = next(iter(found.items()))
            folder = str(path.parents[file.count("/")])
        elif download:
            problem = f"{data_set.name} could not be kept. Set EVENHAND_CACHE to a writable folder."
    except DataUnavailable as error:
        problem = str(error)
    probes = tuple(name for name, kind in all_probes().items() if data_set.name in kind.data)
    return DataInfo(
        data_set.name, data_set.title, data_set.credit, data_set.licence, probes, folder, problem
    )
