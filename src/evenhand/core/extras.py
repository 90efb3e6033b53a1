"""The parts of evenhand that are installed only on request."""

from functools import cache
from importlib import metadata
from importlib.util import find_spec

from evenhand.core.errors import UsageError

_MODULES = {"local": "torch", "ray": "ray"}


@cache
def has_extra(extra: str) -> bool:
    """An application may bring some of its libraries, or older ones, which would fail in use."""
    if find_spec(_MODULES[extra]) is None:
        return False
    from packaging.requirements import Requirement

    for one in map(Requirement, metadata.requires("evenhand") or ()):
        if one.marker and one.marker.evaluate({"extra": extra}):
            found = next(iter(metadata.distributions(name=one.name)), None)
            if not (found and one.specifier.contains(found.version, prereleases=True)):
                return False
    return True


def how_to_add(extra: str) -> str:
    return (
        f"Run pip install '.[{extra}]' in a clone of evenhand, or "
        f"pip install 'evenhand[{extra}] @ git+URL' with its repository's address."
    )


def require_extra(extra: str, what: str) -> None:
    if not has_extra(extra):
        raise UsageError(
            f"{what} needs the extra '{extra}', which is not installed. {how_to_add(extra)}"
        )
