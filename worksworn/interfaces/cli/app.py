"""The table of commands. Only the module of the one that is typed gets loaded."""

import io
import sys
from importlib import import_module

import click

from worksworn.interfaces.cli import USAGE, fail

_SECTIONS = {
    "Start": "demo.demo maintenance.init maintenance.doctor",
    "Run": "add_run.add add_run.run work.work serve.serve edit_start.start edit_start.edit",
    "Delegate": "chat_mcp.chat chat_mcp.mcp",
    "Look": "board_inbox_stats.board show.show board_inbox_stats.inbox show.diff "
    "show.log show.transcript board_inbox_stats.stats",
    "Decide": "decisions.approve decisions.reject decisions.land decisions.retry decisions.recheck decisions.waive "
    "decisions.cancel decisions.archive decisions.allow decisions.deny",
    "Without a task": "worktree_queue.worktree worktree_queue.queue",
    "Maintain": "maintenance.verify maintenance.rebuild "
    "export_import.export export_import.import_ gate_tool.gate gate_tool.tool",
}


def _places(section: str) -> dict[str, str]:
    return {place.partition(".")[2].rstrip("_"): place for place in section.split()}


_PLACES = _places(" ".join(_SECTIONS.values()))


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_PLACES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # With all of them loaded, click can suggest the one that was meant.
        for name in [cmd_name] if cmd_name in _PLACES else _PLACES:
            module, _, function = _PLACES[name].partition(".")
            self.add_command(getattr(import_module(f"{__package__}.commands.{module}"), function), name)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            commands = ((name, self.get_command(ctx, name)) for name in _places(section))
            with formatter.section(title):
                formatter.write_dl([(f"{name:<10}", cmd.get_short_help_str(200)) for name, cmd in commands if cmd])


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"max_content_width": 120})
@click.version_option(package_name="worksworn", message="%(package)s %(version)s", help="Show the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Run work done by coding agents, from a contract to your approval. Try `worksworn demo`."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str]) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        # Not `app.main`, which would turn a reader that has seen enough into a failure.
        with app.make_context("worksworn", list(arguments)) as context:
            app.invoke(context)
    except click.exceptions.Exit as end:
        return end.exit_code
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.exceptions.NoArgsIsHelpError as error:
        return fail(arguments, "usage", f"a command is missing.\n{error.message}", USAGE)
    except click.UsageError as error:
        where = error.ctx.command_path if error.ctx else "worksworn"
        return fail(arguments, "usage", f"{error.format_message()} See `{where} --help`.", USAGE)
    return 0
