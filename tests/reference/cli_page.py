"""The page of the command line, from click's own description of each command."""

import click

from tests.reference.page import Page, code, sentence_list
from tests.release import surface
from worksworn.interfaces.cli.app import app

INTRODUCTION = """
    Every command also takes `--help`. Wherever an id is expected, a unique prefix of it is enough.

    With `--json`, a command prints one JSON document on standard output, and a failure is
    `{"error": {"code": ..., "message": ...}}` with a code from the [error reference](errors.md). Times are Unix times.
    The exceptions are `log --follow`, `gate --batch` and `export`, which print one document on each line.
"""
EXIT_CODES = {
    "0": "The command succeeded.",
    "1": "The command was refused or failed.",
    "2": "The command line was not valid.",
    "3": "The work stopped and needs you: it is blocked, conflicted or unconfirmed, failed a check, or did not land.",
    "130": "A signal stopped the command. Its sessions were ended, and no attempt was counted.",
}


class SectionRecorder(click.HelpFormatter):
    """Records the sections into which ``worksworn --help`` sorts the commands."""

    def __init__(self):
        super().__init__()
        self.sections = {}

    def write_heading(self, heading):
        self.sections[heading] = self._current = []

    def write_dl(self, rows, *_, **__):
        self._current += [name.strip() for name, _ in rows]


def page():
    page, recorder, commands = Page("cli.md", "Command line"), SectionRecorder(), dict(surface.commands())
    app.format_commands(click.Context(app), recorder)
    sections = {
        title: [path for name in names for path in commands if path.split()[1:2] == [name]]
        for title, names in recorder.sections.items()
    }
    describe(page, "worksworn", app)
    page.add(INTRODUCTION)
    page.contents(sections)
    page.heading(2, "Exit codes")
    page.table(("Code", "Meaning"), EXIT_CODES.items())
    for title, paths in sections.items():
        page.heading(2, title)
        for path in paths:
            page.heading(3, code(path))
            describe(page, path, commands[path])
    return page


def describe(page, path, command):
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    options = [parameter for parameter in command.params if parameter not in arguments]
    usage = [path, *["[OPTIONS]"] * bool(options), *map(usage_of, arguments)]
    page.code_block("text", " ".join(usage + ["COMMAND ..."] * isinstance(command, click.Group)))
    page.add(page.prose((command.help or "").partition("\f")[0], required_for=f"command {path}"))
    page.add(page.prose(command.epilog))
    explained = [argument for argument in arguments if getattr(argument, "help", None)]
    page.table(("Argument", "Description"), [(code(usage_of(a)), page.prose(a.help)) for a in explained])
    page.table(("Option", "Default", "Description"), [option_row(page, path, option) for option in options])


def usage_of(argument):
    name = (argument.metavar or argument.name.upper()).strip("[].")
    return (name if argument.required else f"[{name}]") + "..." * (argument.nargs == -1)


def option_row(page, path, option):
    names = ", ".join(sorted(option.opts, key=len))
    choices = [code(choice) for choice in getattr(option.type, "choices", ())]
    value = "" if option.is_flag else option.metavar or ("CHOICE" if choices else option.type.name.split()[0].upper())
    description = page.prose(option.help, required_for=f"option {path} {option.opts[0]}")
    remarks = [
        f"One of {sentence_list(choices, 'or')}." if choices else "",
        "Repeatable." if option.multiple and "repeat" not in description.lower() else "",
        "Required." if option.required and "required" not in description.lower() else "",
    ]
    has_default = isinstance(option.default, str | int | float) and option.default != "" and not option.is_flag
    default = code(option.default) if has_default and "default" not in description.lower() else ""
    return code(f"{names} {value}".strip()), default, " ".join([description, *remarks])
