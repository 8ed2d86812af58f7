"""The argument that names a task, a subtask or a permission request. It can be completed, and often left out."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import click
from click.core import ParameterSource
from click.shell_completion import CompletionItem

import worksworn as ww
from worksworn.config import load_config
from worksworn.home_folder import home
from worksworn.interfaces.cli.context import open_home
from worksworn.interfaces.landings import notice_landings
from worksworn.interfaces.sanitize import one_line
from worksworn.projections.candidate import Candidate, Kind
from worksworn.read_only_wiring import has_log, open_reader

F = TypeVar("F", bound=Callable[..., Any])
Fits = Callable[["ww.Engine", Candidate], bool]

_NOUNS = {"task": "task", "subtask": "subtask", "approval": "permission request"}
_MOST_LISTED = 20


def id_argument(
    command: str,
    name: str = "task",
    *,
    kind: Kind = "task",
    also: Sequence[Kind] = (),
    when: Fits | None = None,
    metavar: str | None = None,
) -> Callable[[F], F]:
    """Declare a command's id argument. If the user leaves it out, the function gets the only id that fits.

    ``command`` is a key of ``Candidate.fits``. ``also`` names further kinds of id, which are completed but never
    chosen. ``when`` decides in place of ``Candidate.fits``, where the answer depends on git or on the time.
    """

    def decorate(function: F) -> F:
        @wraps(function)
        def with_id(**values: Any) -> Any:
            # An empty id, as from an unset shell variable, is an error and not a request to choose.
            if values[name] is None:
                values[name] = _choose(command, kind, when, metavar or name.upper(), values)
            return function(**values)

        shown = f"[{metavar}]" if metavar else None
        declare = click.argument(name, required=False, metavar=shown, shell_complete=ids_for(command, kind, *also))
        return cast(F, declare(with_id))

    return decorate


def ids_for(command: str, *kinds: Kind) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    """Return a ``shell_complete`` function that offers the ids of these kinds that fit the command."""
    return partial(_complete, command, kinds)


class TrailingCommand(click.Command):
    """A command whose last argument takes everything after ``--``, even if the id before it is left out."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" not in args:
            return super().parse_args(ctx, args)
        own, trailing = args[: args.index("--")], args[args.index("--") + 1 :]
        rest = super().parse_args(ctx, own)
        name = next(str(parameter.name) for parameter in self.params if parameter.nargs == -1)
        # In `try TASK npm test -- --watch`, the dashes are npm's.
        begun = ctx.params[name]
        ctx.params[name] = (*begun, "--", *trailing) if begun else tuple(trailing)
        # Completion offers values for the first argument that the command line has not given.
        for parameter in self.params if ctx.resilient_parsing else ():
            ctx.set_parameter_source(str(parameter.name), ParameterSource.COMMANDLINE)
        return rest


def _complete(
    command: str, kinds: Sequence[Kind], context: click.Context, _: click.Parameter, typed: str
) -> list[CompletionItem]:
    task = context.params.get("task") or ""
    found = (c for c in _candidates(command) if c.kind in kinds and c.id.startswith(typed))
    return [
        CompletionItem(c.id, help=one_line(f"{c.title} ({c.status})" if c.kind == "task" else c.title, 100))
        for c in sorted(found, key=lambda c: (kinds.index(c.kind), c.fits[command]))
        if (c.task_id or "").startswith(task)
    ]


def _candidates(command: str = "") -> list[Candidate]:
    config = load_config(home() / "config.toml")
    if not has_log(home(), config):
        return []
    with open_reader(home(), config) as reader:
        return reader.candidates(Path.cwd(), command)


def _choose(command: str, kind: Kind, when: Fits | None, label: str, values: Mapping[str, Any]) -> str:
    found = _fitting(command, kind, when, values) if has_log(home(), load_config(home() / "config.toml")) else []
    if len(found) != 1:
        raise click.UsageError(f"Missing argument {label!r}. {_why_not(command, _NOUNS[kind], found)}")
    print(f"Using {_NOUNS[kind]} {found[0].id}: {one_line(found[0].title)}", file=sys.stderr)
    return found[0].id


def _fitting(command: str, kind: Kind, when: Fits | None, values: Mapping[str, Any]) -> list[Candidate]:
    # Opening the engine follows a repository that has moved. A task that was merged by hand no longer fits `land`.
    with open_home() as engine:
        notice_landings(engine)
        here = [candidate for candidate in _candidates() if candidate.kind == kind]
        if kind == "task" and (subtask := _named_subtask(values)):
            task_id = engine.task_of(engine.find("subtask", subtask))
            return [candidate for candidate in here if candidate.id == task_id]
        return _lowest_tier(command, (c for c in here if (when(engine, c) if when else command in c.fits)))


def _named_subtask(values: Mapping[str, Any]) -> str | None:
    """Return the first subtask that an option names, which leaves no doubt about the task."""
    named = values.get("subtask") or values.get("remove_subtask")
    return named[0] if named and isinstance(named, tuple) else named or None


def _lowest_tier(command: str, fitting: Iterable[Candidate]) -> list[Candidate]:
    tiers: dict[int, list[Candidate]] = {}
    for candidate in fitting:
        tiers.setdefault(candidate.fits.get(command, 0), []).append(candidate)
    return tiers[min(tiers)] if tiers else []


def _why_not(command: str, noun: str, found: Sequence[Candidate]) -> str:
    if not found:
        return f"No {noun} in this repository fits `{command}`."
    return f"{len(found)} {noun}s in this repository fit `{command}`:\n{_listed(found)}Name one of them."


def _listed(found: Sequence[Candidate]) -> str:
    shown = found[:_MOST_LISTED]
    width = max(len(candidate.status) for candidate in shown)
    lines = [f"  {c.id}  {c.status:<{width}}  {one_line(c.title, 100)}\n" for c in shown]
    return "".join(lines) + f"  and {len(found) - len(shown)} more\n" * (len(found) > len(shown))
