"""Every command's ``--help`` is complete, and its module is easy to find."""

import shlex

import click
import pytest

from worksworn.interfaces.cli.app import app


def commands_under(group, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands_under(command, (*path, name))


COMMANDS = dict(commands_under(app))


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_the_help_has_a_one_sentence_summary_and_explains_every_parameter(path):
    command = COMMANDS[path]

    assert command.get_short_help_str(200) == command.help.splitlines()[0]
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            assert f"{parameter.human_readable_name.strip('[]')} is " in command.help
        else:
            assert parameter.help, parameter.name


def test_the_examples_in_the_help_parse():
    examples = [
        (path, line.partition(f"worksworn {' '.join(path)}")[2])
        for path, command in COMMANDS.items()
        for line in command.help.partition("\b")[2].splitlines()[2:]
        if line.strip()
    ]

    assert examples
    for path, arguments in examples:
        without_redirection = arguments.partition(" < ")[0].partition(" > ")[0]
        COMMANDS[path].make_context(path[-1], shlex.split(without_redirection))


@pytest.mark.parametrize("name", app.list_commands(None))
def test_a_command_is_defined_in_a_module_that_has_its_name(name):
    module = COMMANDS[name,].callback.__module__

    assert name in module.rpartition(".")[2].split("_")
