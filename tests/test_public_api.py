"""Programs are written against the names in `public_api.toml`, so none of them may go."""

import inspect
import pkgutil
import tomllib
import typing
from pathlib import Path

import pytest
import typer.main

from evenhand.cli.app import app
from evenhand.probes.catalogue import all_probes

PINNED = tomllib.loads(Path(__file__).with_name("public_api.toml").read_text(encoding="utf-8"))
TOP = typer.main.get_command(app)


def _keywords(function):
    for one in inspect.signature(function).parameters.values():
        yield one.name
        if one.kind is one.VAR_KEYWORD:
            for settings in typing.get_args(one.annotation):
                yield from getattr(settings, "__annotations__", ())


def _members(owner):
    yield from dir(owner)
    for base in getattr(owner, "__mro__", ()):
        yield from inspect.get_annotations(base)


def _offered(owner):
    match owner.split():
        case ["commands"]:
            return TOP.commands
        case ["command", name]:
            command = TOP if name == "evenhand" else TOP.commands[name]
            return [flag for one in command.params for flag in one.opts]
        case ["probes"]:
            return all_probes()
        case ["probe", name, "metrics"]:
            return [metric.name for metric in all_probes()[name].metrics]
        case ["probe", name, "options"]:
            return all_probes()[name].options_type.model_fields
    found = pkgutil.resolve_name(owner.removesuffix("()"))
    return _keywords(found) if owner.endswith("()") else _members(found)


@pytest.mark.parametrize("owner", PINNED)
def test_nothing_that_the_manual_showed_is_gone(owner):
    assert set(PINNED[owner].split()) - set(_offered(owner)) == set()
