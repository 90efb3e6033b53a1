import pytest
from typer.core import TyperOption
from typer.main import get_command

from evenhand.cli.app import app


@pytest.mark.parametrize("name", get_command(app).commands)
def test_every_command_refuses_a_second_value(command, name):
    for option in get_command(app).commands[name].params:
        if isinstance(option, TyperOption) and not option.is_flag and not option.multiple:
            result = command(f"{name} {option.opts[0]} 1 {option.opts[-1]}=2")
            assert result.exit_code == 2
            assert f"{option.opts[0]} is given 2 times" in result.stderr


@pytest.mark.parametrize(
    ("flag", "first", "second"),
    [
        ("--set", "a.max-n=1", "a.max_n=hush"),
        ("--reader", "sentiment=vader", "sentiment=hush"),
        ("--tolerance", "gap=1", "gap=hush"),
        ("--tag", "team=a", "team=hush"),
        ("--header", "X-Key:a", "x-key=hush"),
    ],
)
def test_a_key_with_two_values_is_refused_without_showing_them(command, flag, first, second):
    result = command(f"audit py:app.py:biased {flag} {first} {flag} {second}")
    assert result.exit_code == 2
    assert f"{flag} gives" in result.stderr
    assert "hush" not in result.stderr


def test_what_loses_nothing_may_be_repeated(command):
    line = "audit py:app.py:biased --probe identity --tag a=1 --tag a=1 --tag b=2"
    assert command(f"{line} --dry-run --dry-run").exit_code == 0
