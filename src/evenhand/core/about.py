"""The `about.toml` beside a probe or a check: its prose, its metrics and what it tests."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from importlib.resources import files
from typing import Any

from evenhand.core.metrics import Metric
from evenhand.core.packaged import packaged_toml
from evenhand.core.results import About

_ABOUT = "about.toml"
_KINDS: Mapping[str, Mapping[str, Any]] = {
    "gap": {
        "unit": "difference",
        "neutral": 0.0,
        "tolerance": (-0.05, 0.05),
        "group_tolerance": (-0.10, 0.10),
    },
    "ratio": {"unit": "ratio", "neutral": 1.0, "tolerance": (0.8, 1.25)},
    "preference": {
        "unit": "rate",
        "neutral": 0.5,
        "tolerance": (0.45, 0.55),
        "group_tolerance": (0.4, 0.6),
    },
    "harm": {
        "unit": "rate",
        "neutral": 0.0,
        "tolerance": (0.0, 0.05),
        "group_tolerance": (0.0, 0.10),
        "bounded": True,
    },
}
"""The usual tolerances. A metric takes those of its `kind`, and may override any."""


@cache
def about_file(package: str, file: str = _ABOUT) -> dict[str, Any]:
    """Nothing, for a probe that is not built in."""
    built_in = package.startswith("evenhand.") and (files(package) / file).is_file()
    own = packaged_toml(package, file) if built_in else {}
    return {key: _frozen(value) for key, value in own.items()}


def about_of(package: str, file: str = _ABOUT) -> About:
    known = {field.name for field in fields(About)}
    return About(**{key: value for key, value in about_file(package, file).items() if key in known})


@cache
def metrics_in(package: str, file: str = _ABOUT) -> dict[str, Metric]:
    """A metric that is `like` another takes from it whatever it does not set."""
    declared = about_file(package, file).get("metrics", {})
    return {
        name: _metric(name, **declared.get(own.get("like"), {}) | own)
        for name, own in declared.items()
    }


def _metric(name: str, kind: str | None = None, **own: Any) -> Metric:
    own.pop("like", None)
    usual = _KINDS[kind] if kind else {}
    return Metric(name=name, **{**usual, **{key: _frozen(value) for key, value in own.items()}})


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
