"""Generates specs/transitions.md and specs/prompts.md from the code. `make specs` runs it."""

from pathlib import Path
from typing import get_args

from tests.domain.story import BASE, CHECKS_FAILED, CONFLICT, Story, done, result, task
from worksworn.domain.aggregates.task_events import TaskBlocked, TaskResumed
from worksworn.domain.brief import brief_for, feedback_for
from worksworn.domain.commands import Delegate, OpenConversation, RejectTask, RetryBlocked
from worksworn.domain.events import Actor
from worksworn.domain.prompts import coordinator_prompt, prompt_for
from worksworn.domain.transitions import NEW
from worksworn.domain.value_objects.delegation import Delegation, Instructions, WorkerKind
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.world import KINDS

SPECS = Path(__file__).parents[2] / "specs"
TABLES = [kind.transitions for kind in KINDS.values() if kind.transitions]


def transitions():
    lines = [
        "# Status transitions",
        "",
        "`make specs` generates this page from the code's tables. [rules.md](rules.md) has each transition's"
        " conditions.",
    ]
    for table in TABLES:
        lines += [
            "",
            f"## {table.noun.capitalize()}",
            "",
            f"From any other status a transition is refused with `{table.code}`.",
        ]
        lines += ["", "| Rule | Event | From | To | By |", "|---|---|---|---|---|"]
        for transition in table.transitions:
            cells = (
                transition.rule,
                f"`{transition.event.NAME}`",
                ", ".join(transition.sources),
                transition.target,
                ", ".join(transition.by),
            )
            lines.append(f"| {' | '.join(cells)} |")
        lines += ["", "```mermaid", "stateDiagram-v2", *(f"    {line}" for line in _diagram(table)), "```"]
    return "\n".join(lines) + "\n"


def _diagram(table):
    def node(status):
        return "[*]" if status == NEW else status.replace("-", "_")

    edges = {}
    for transition in table.transitions:
        for source in transition.sources:
            for target in _targets(table, transition):
                edges.setdefault((source, target), {})[transition.rule] = None
    for status in dict.fromkeys(target for _, target in edges if "-" in target):
        yield f'state "{status}" as {node(status)}'
    for (source, target), rules in edges.items():
        yield f"{node(source)} --> {node(target)}: {', '.join(rules)}"


def _targets(table, transition):
    if transition.event is TaskResumed:
        return [source for other in table.transitions if other.event is TaskBlocked for source in other.sources]
    return transition.target.split(" or ")


def prompt(t, kind, subject=None, conventions="", changes=()):
    """Start the session, and return its prompt."""
    session = t.session(t.claim(kind, subject))
    brief, feedback = brief_for(t.world, session), feedback_for(t.world, session)
    return prompt_for(t.state, session, brief, feedback, conventions, changes)


def prompts():
    examples = "".join(f"\n## {title}\n\n```text\n{text}```\n" for title, text in _examples())
    intro = "`make specs` generates this page from the code. It has an example prompt for each role."
    return f"# Prompts\n\n{intro}\n{examples}"


def _examples():
    shop = {"description": "Customers fill a cart and pay.", "objective": "Sell cups", "acceptance": ("Cups sell",)}
    t = done(title="Catalogue")
    t.create(parents=(t.id, t.create("A", title="Accounts").review().approve().id), capability="feature", **shop)
    yield "A planner of a follow-up", prompt(t, "planner", conventions="Use tabs.")

    t = task("Cart", "Pay:Cart", checks=("make test", "make lint"), **shop)
    t.check_base(result("make test", "failed"), result("make lint")).deliver("Cart")
    t.block("Pay", "Which currency?").do(RetryBlocked(t.id, note="Euros"))
    yield "A worker, after the user answered its blocker", prompt(t, "worker", "Pay")

    t = task("Cart", **shop)
    t.conflict("Cart")
    yield "A repair", prompt(t, "repair", "Cart")

    t = task("Cart", **shop).review()
    t.fail_merge(t.update(), conflict=CONFLICT)
    yield "A repair in an update", prompt(t, "repair", "Update from main")

    t = task("Cart", checks=("make test",), **shop).review()
    t.fail_merge(t.update(), error=CHECKS_FAILED, results=(result("make test", "failed"),))
    yield "A worker in an update", prompt(t, "worker", "Update from main")

    t = task("Cart", "Pay:Cart", **shop).review()
    t.do(RejectTask(t.id, "Keep the cart in the session, not in a cookie.", (t["Cart"].id,)))
    yield "A worker whose dependency was sent back", prompt(t.deliver("Cart"), "worker", "Pay")

    t = task("Cart", checks=("make test",), final_check=True, **shop).review()
    changes = Change("cart.py", "added", 40), Change("tests/test_shop.py", "modified", 12, 3)
    yield "A final check", prompt(t, "final-check", changes=changes)

    t = task("Cart", "Pay", **shop).review()
    t.do(RejectTask(t.id, "Paying is too slow."))
    yield "Triage", prompt(t, "triage")

    yield "A coordinator", coordinator_prompt("Use tabs.", "Add a cart.") + "\n"

    brief = Instructions("Add a cart", "none", "none", "Prices", ("Write it",), "none", "Tests pass", "One line")
    for kind in get_args(WorkerKind):
        t = Story()
        t.do(OpenConversation("Conversation: cart", coordinator="c1", base=BASE, workspace="/shop"))
        delegation = Delegation("cart", kind, "[user] Add a cart." if kind == "fork" else "")
        t.do(Delegate(t.id, delegation, brief, ("A cup can be added",)), by=Actor("agent", "c1"))
        yield f"A delegated worker: {kind}", prompt(t, "worker", "cart")


if __name__ == "__main__":
    (SPECS / "transitions.md").write_text(transitions())
    (SPECS / "prompts.md").write_text(prompts())
