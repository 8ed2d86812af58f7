"""What an edit of a contract keeps, clears and passes on to the workers."""

from attrs import evolve

from tests.domain.story import Story, step, task
from tests.domain.test_briefs import prompt
from worksworn.domain.aggregates.task_events import ContractUpdated
from worksworn.domain.aggregates.task_transitions import evolve as apply
from worksworn.domain.aggregates.templates import Template
from worksworn.domain.commands import (
    ChangeTemplates,
    EditSubtasks,
    RetryBlocked,
    StartImplementation,
    StepEdit,
    UpdateContract,
)
from worksworn.domain.tags import wrapped
from worksworn.domain.value_objects.budget import Budget
from worksworn.domain.value_objects.contract import AcceptanceItem, Criterion
from worksworn.domain.value_objects.plan import Plan, Step
from worksworn.domain.work_reports import SubmitPlan

SELLS = AcceptanceItem("a1", "Sells cups", "Sells")
SHIPS = AcceptanceItem("a2", "Ships\n  abroad")
BILLS = AcceptanceItem("a3", "Bills")


def planned(*criteria, **fields):
    t = task(auto_start=False, **fields)
    ticket = t.claim("planner")
    t.do(SubmitPlan(ticket, Plan((step("A"),), criteria)))
    return t.end(ticket)


def refined():
    """The user wrote two items. The planner has reworded the first, and added a third."""
    return planned(Criterion("Sells cups", "a1"), Criterion("Bills"), acceptance=("Sells", SHIPS.text))


def edit(t, *texts):
    t.do(UpdateContract(t.id, acceptance=tuple(map(Criterion, texts))))
    contract = t.task.contract
    return contract.acceptance, contract.planner_items, contract.acceptance_origin


def worker_prompt(t, title):
    t.do(StartImplementation(t.id))
    return prompt(t, "worker", title)


def test_AC3_inserting_reordering_editing_and_deleting_keep_the_other_items_and_their_authors():
    t, new, fast = refined(), AcceptanceItem("a4", "New"), AcceptanceItem("a5", "Ships fast")
    assert edit(t, "New", "Bills", "Ships abroad", "Sells") == ((new, BILLS, SHIPS, SELLS), ("a3",), "ai-refined")
    assert edit(t, "Sells cups", "Ships fast", "Bills") == ((SELLS, fast, BILLS), ("a3",), "ai-refined")
    assert edit(t, "Bills") == ((BILLS,), ("a3",), "ai-drafted")
    assert edit(t, "Bills monthly") == ((AcceptanceItem("a6", "Bills monthly"),), (), "human")


def test_AC3_a_program_may_send_the_items_back_with_their_ids():
    t = refined()
    criteria = Criterion(SELLS.text, "a1"), Criterion("Ships fast", "a2"), Criterion("Bills", "a3")
    t.do(UpdateContract(t.id, acceptance=criteria))
    assert t.state.contract.acceptance == (SELLS, AcceptanceItem("a2", "Ships fast"), BILLS)
    assert "- a1: Sells\n- a2: Ships fast\n" + wrapped("plan", "- a3: Bills") in worker_prompt(t, "A")


def test_AC3_an_item_that_the_user_rewords_loses_the_planners_wording():
    for criterion in Criterion("Sells mugs"), Criterion("Sells mugs", "a1"):
        t = refined()
        t.do(UpdateContract(t.id, acceptance=(criterion,)))
        assert [(item.text, item.original) for item in t.state.contract.acceptance] == [("Sells mugs", None)]
        assert t.state.contract.acceptance_origin == "human"


def test_AC3_an_event_without_authors_is_applied_as_it_always_was():
    state = refined().state
    for origin, own in ("human", ("a1", "a2", "a3")), ("ai-refined", ("a1", "a2")):
        stored = ContractUpdated(state.id, "Shop", "Shop", evolve(state.contract, acceptance_origin=origin))
        assert apply(state, stored).own_items == own


def test_PL4_a_subtasks_item_keeps_its_lines_when_another_is_edited():
    t = task(subtasks=(Step("A", acceptance=(Criterion(SHIPS.text), Criterion("Old"))),), auto_start=False)
    criteria = Criterion("New"), Criterion("Ships abroad")
    t.do(EditSubtasks(t.id, change=(StepEdit(t["A"].id, acceptance=criteria),)))
    assert [item.text for item in t["A"].assignment.acceptance] == ["New", SHIPS.text]


def test_CO5_an_empty_text_clears_a_field_or_is_refused():
    for change, expected in [
        ({"model": ""}, ("x", None)),
        ({"model": " "}, ("x", None)),
        ({"agent": ""}, (None, None)),
        ({"agent": "", "model": "m"}, (None, "m")),
    ]:
        t = task(agent="x", model="m")
        t.do(UpdateContract(t.id, **change))
        assert (t.state.contract.pins.agent, t.state.contract.pins.model) == expected
    t = task(planner=False, auto_start=False, objective="Stale aim", description="Stale text")
    assert t.problems(UpdateContract(t.id, title="", workspace=""), "invalid_task", f"Cannot edit task {t.id}") == [
        "The title is empty.",
        "The workspace is empty, but a task needs a folder to work in.",
    ]
    t.do(UpdateContract(t.id, objective="\n", description=""))
    assert (t.state.contract.objective, t.state.description) == ("Shop", "")
    assert "Stale" not in worker_prompt(t, "Shop")


def test_CO8_a_new_title_replaces_every_copy_of_the_old_one():
    solo, extended = (task(title="Stale", planner=False, auto_start=False) for _ in range(2))
    extended.do(EditSubtasks(extended.id, add=(step("B"),)))
    for t, subtask in (solo, "Fresh"), (extended, "Fresh"), (task("A", title="Stale", auto_start=False), "A"):
        t.do(UpdateContract(t.id, title="Fresh"))
        text = worker_prompt(t, subtask)
        assert "Stale" not in text
        assert "Objective: Fresh" in text
        assert "- a2: Fresh" in text


def test_CO8_a_copy_loses_the_planners_wording_of_the_old_text():
    t = planned(Criterion("Stale, but longer", "a1"), title="Stale", acceptance=("Stale",))
    t.do(UpdateContract(t.id, objective="Fresh"))
    assert t.state.contract.acceptance == (AcceptanceItem("a2", "Fresh"),)


def test_CO8_a_blocked_worker_starts_again_with_the_new_text():
    t = task(title="Stale", planner=False).block("Stale")
    t.do(UpdateContract(t.id, title="Fresh"))
    t.do(RetryBlocked(t.id))
    assert "Stale" not in prompt(t, "worker", "Fresh")


def test_CO8_texts_of_their_own_stay():
    t = task("A", "Taken", title="A", description="Cups", objective="Sell", acceptance=("Sells",), auto_start=False)
    before = t.state
    t.when(UpdateContract(t.id, title="Taken")).gives("task.contract_updated")
    assert t.state == evolve(before, title="Taken")
    t = task(planner=False, auto_start=False)
    t.do(UpdateContract(t.id, title="New", description="Shop", objective="Shop"))
    assert (t.state.description, t.state.contract.objective) == ("Shop", "Shop")


def test_ST3_a_template_cannot_hold_limits_that_a_task_would_refuse():
    bad = Template("Bad", model="x" * 2001, budget=Budget(cost=0), max_rounds=100)
    assert Story().problems(ChangeTemplates((bad,)), "invalid_templates", "Cannot save the templates") == [
        "The model of template 1 is too long: it has 2,001 characters, and the limit is 2,000.",
        "Template 1: The budget for `cost` must be a number above 0.",
        "Template 1: The round limit must be from 1 to 99.",
    ]
