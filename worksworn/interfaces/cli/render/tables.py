"""Prints the board, the inbox and the statistics."""

from __future__ import annotations

from collections.abc import Sequence

import worksworn as ww
from worksworn.domain.limits import excerpt
from worksworn.interfaces.cli.render.console import (
    console,
    echo,
    grid,
    heading,
    inbox_kind,
    indented,
    review_mark,
    show_message,
    show_next_commands,
    status_text,
    styled,
)
from worksworn.interfaces.usage_text import usage_text
from worksworn.projections.sanitize import one_line


def show_board(view: ww.Board, *, filtered: bool) -> None:
    if not any(column.total for column in view.columns):
        echo("No tasks match." if filtered else "There are no tasks yet.")
        show_next_commands('worksworn run "what to do"')
        return
    for column in view.columns:
        more = f", the latest {len(column.cards)} shown" if column.total > len(column.cards) else ""
        heading(column.name, f"{column.total}{more}")
        rows = [
            (
                styled(card.id, "dim"),
                status_text(card.status),
                f"{card.delivered}/{card.subtasks}",
                styled(f"{'↳ ' * bool(card.depth)}{one_line(card.title)}")
                + review_mark(card.flags, card.proven)
                + styled(f"  {card.pull_request}" if card.pull_request else "", "cyan")
                + styled(f"  round {card.round}" * (card.round > 1), "dim")
                + styled(f"  {one_line(card.blocked_reason, 80)}" if card.blocked_reason else "", "red")
                + styled(f"  held: {card.hold_reason}" if card.hold_reason else "", "yellow"),
            )
            for card in column.cards
        ]
        if rows:
            indented(grid(rows, fixed=3))


def show_inbox(items: Sequence[ww.InboxItem], engine: ww.Engine | None = None) -> None:
    if not items:
        echo("Nothing is waiting for you.")
    for item in items:
        echo()
        show_inbox_item(item, engine)


def show_inbox_item(item: ww.InboxItem, engine: ww.Engine | None) -> None:
    mark = review_mark(item.flags, item.proven)
    codes = styled(f": {', '.join(dict.fromkeys(item.flags))}" * bool(item.flags), "yellow")
    echo(inbox_kind(item.kind), "  ", styled(item.task_id or item.id, "dim"), mark, codes)
    # Never truncate a request or a confirmation: the user must be able to read everything that they allow.
    if item.kind in ("approval", "confirmation"):
        indented(item.summary)
    elif short := _with_short_output(item, engine):
        show_message(short)
    else:
        indented(_start_and_end(item.summary))
    echo("  ", styled(item.next, "cyan"))
    if item.kind == "approval":
        echo("  ", styled(f"worksworn deny {item.id}", "cyan"))


def _with_short_output(item: ww.InboxItem, engine: ww.Engine | None) -> str | None:
    """Return the summary with the program's output in it cut short, or None if it quotes none."""
    if ":\n" not in item.summary:
        return None
    # Imported late: looking up the failing tests loads the engine.
    from worksworn.interfaces.cli.render.failures import short_summary

    short = short_summary(item, engine)
    return None if short == item.summary else short


def _start_and_end(text: str) -> str:
    """Shorten a summary in the middle, since a check's output ends with what failed."""
    return one_line(excerpt(text, 600), 600)


def show_stats(view: ww.Stats) -> None:
    usage = view.usage
    rows = [
        ("Done", f"{view.done} in total, {view.done_30_days} in the last 30 days, {view.done_7_days} in the last 7"),
        ("In progress", f"{view.in_progress}, and {view.held} held" if view.held else view.in_progress),
        ("Approved in round 1", "-" if view.first_pass_rate is None else f"{view.first_pass_rate:.0%}"),
        ("Mean rounds per task", "-" if view.mean_rounds is None else f"{view.mean_rounds:.2f}"),
        ("Plans started unedited", "-" if view.unedited_plan_rate is None else f"{view.unedited_plan_rate:.0%}"),
        ("Rejected at least once", view.ever_rejected),
        ("Agent sessions", f"{usage.sessions}, lasting {usage.agent_time_s:.0f} s in total"),
        ("Reported by agents", usage_text(usage)),
    ]
    console.print(grid(rows))
