"""Creating a task, its acceptance, changes to its contract, and confirmation."""

from math import inf, nan

from attrs import evolve

from tests.domain.story import BASE, LINT, LINTED, NOW, REPO, SOURCE, Story, done, in_review, result, step, task
from worksworn.domain.aggregates.repository import Repository
from worksworn.domain.aggregates.task import Block, Options
from worksworn.domain.aggregates.task_events import TaskBlocked, TaskCreated
from worksworn.domain.commands import (
    CancelTask,
    ConfirmCommands,
    ConfirmPermission,
    CreateTask,
    FollowRepository,
    RejectTask,
    RetryBlocked,
    StartDecompose,
    StartImplementation,
    UpdateContract,
)
from worksworn.domain.confirmation import Question, question, repository_id
from worksworn.domain.value_objects.budget import Budget
from worksworn.domain.value_objects.checks import AgentSettings, Check, Recipe
from worksworn.domain.value_objects.contract import AcceptanceItem, Contract, Criterion, Pins, is_looser
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.value_objects.plan import Plan
from worksworn.domain.work_reports import SubmitPlan

STRICT = {"permission": "read-only"}
NOT_CREATED = ("invalid_task", "Cannot create the task")


def items(t):
    return [(item.id, item.text, item.original) for item in t.state.contract.acceptance]


def plan(t, *criteria):
    t.do(SubmitPlan(t.claim("planner"), Plan((step("A"),), criteria)))
    return t


def test_T1_CO1_a_title_is_enough_for_a_draft():
    t = Story(auto_decompose=False, budget_sessions=7, approval_policy="deny")
    id = t.do(CreateTask("Add login"))
    contract = Contract("Add login", Pins("", "workspace-write", "deny"))
    options = Options(auto_decompose=False, max_sessions=1)
    created = TaskCreated(id, "Add login", "Add login", contract, options, Base(), None, Budget(7), None, NOW, False)
    assert [fact.event for fact in t.facts] == [created]
    assert (id, t.status, t.state.round, t.due) == (derive_id("t", 0), "draft", 1, [])


def test_CO1_all_that_is_given_is_recorded():
    pins = {"workspace": "/w", "permission": "read-only", "approval_policy": "deny", "agent": "x", "model": "m"}
    options = dict.fromkeys(("planner", "final_check", "triage", "auto_decompose", "auto_start"), False)
    options |= {"capability": "bugfix", "max_sessions": 1, "origin": "host", "correlation_id": "42"}
    rest = {"description": "", "objective": "Sell", "acceptance": ("Sells",), "max_rounds": 3, "open_plan": True}
    t = task(checks=("make", LINT, "make"), budget=Budget(tokens=5), **pins, **options, **rest)
    contract = Contract("Sell", Pins(**pins), (AcceptanceItem("a1", "Sells"),), "human", 1)
    given = Options(checks=(Check("make", "make"), LINT), **options)
    budget, branch = Budget(100, tokens=5), f"worksworn/shop-{t.id}"
    assert t.event("task.created") == TaskCreated(t.id, "Shop", "", contract, given, BASE, branch, budget, 3, NOW, True)


def test_T1_the_system_may_create_a_task_and_an_agent_may_not():
    t = Story()
    t.when(CreateTask("Nightly"), by="system").gives("task.created task.decomposition_started")
    assert t.refuses(CreateTask("More"), "forbidden", by="agent") == (
        "Cannot create a task as an agent: only the user or the engine can do that. Ask the user to do it."
    )


def test_CO2_a_task_at_every_limit_is_created():
    texts = dict.fromkeys(("objective", "agent", "model"), "x" * 2000) | {"description": "x" * 32_000}
    texts |= {"title": "x" * 120, "origin": "x" * 500, "correlation_id": "x" * 500}
    checks = (*map(str, range(48)), "x" * 8000, Check("quick", "true", 0.5))
    t = task(acceptance=("x" * 2000,) * 50, checks=checks, max_rounds=99, budget=Budget(cost=0.01), **texts)
    assert (len(items(t)), len(t.state.checks), t.state.max_rounds) == (50, 50, 99)


def test_CO2_a_task_past_the_limits_is_refused_with_every_problem():
    texts = dict.fromkeys(("objective", "agent", "model"), "x" * 2001) | {"description": "x" * 32_001}
    lists = {"acceptance": ("x" * 2001, *"x" * 49, ""), "checks": ("x" * 8001, *map(str, range(49)), "")}
    command = CreateTask(
        "x" * 121, origin="x" * 501, correlation_id="x" * 501, parents=("t",) * 11, max_rounds=100, **texts, **lists
    )
    assert Story().problems(command, *NOT_CREATED) == [
        "The title is too long: it has 121 characters, and the limit is 120.",
        "The description is too long: it has 32,001 characters, and the limit is 32,000.",
        "The objective is too long: it has 2,001 characters, and the limit is 2,000.",
        "The agent is too long: it has 2,001 characters, and the limit is 2,000.",
        "The model is too long: it has 2,001 characters, and the limit is 2,000.",
        "The list of acceptance items is too long: it has 51 entries, and the limit is 50.",
        "Acceptance item 1 is too long: it has 2,001 characters, and the limit is 2,000.",
        "The list of parent tasks is too long: it has 11 entries, and the limit is 10.",
        "The round limit must be from 1 to 99.",
        "The origin is too long: it has 501 characters, and the limit is 500.",
        "The correlation id is too long: it has 501 characters, and the limit is 500.",
        "The list of checks is too long: it has 51 entries, and the limit is 50.",
        "A check's command is too long: it has 8,001 characters, and the limit is 8,000.",
    ]


def test_CO2_blanks_and_senseless_numbers_are_refused():
    checks = (" ", Check("zero", "a", 0), Check("endless", "b", inf), Check("lint", "other"))
    numbers = {"budget": Budget(0, inf, -1, nan), "max_rounds": 0, "max_sessions": 0}
    command = CreateTask(" ", objective="", acceptance=("\n",), checks=checks, base=LINTED, **numbers)
    assert Story().problems(command, *NOT_CREATED) == [
        "The title is empty.",
        "The objective is empty.",
        "Acceptance item 1 is empty.",
        *(
            f"The budget for `{key}` must be a number above 0."
            for key in ("sessions", "agent_time_s", "tokens", "cost")
        ),
        "The round limit must be from 1 to 99.",
        "The session cap (`max_sessions`, or `--jobs`) must be at least 1.",
        "A check's command is empty.",
        "The time limit of the check 'zero' must be a number above 0.",
        "The time limit of the check 'endless' must be a number above 0.",
        "Two checks have the same name. Give each a different name.",
    ]


def test_T2_a_draft_is_planned_at_once_or_when_the_user_says_so():
    assert task().gives("task.created task.decomposition_started").due == ["planner"]
    assert task(policy={"auto_decompose": False}, auto_decompose=True).status == "decomposing"
    t = task(auto_decompose=False)
    t.when(StartDecompose(t.id)).gives("task.decomposition_started")
    t.refuses(StartDecompose(t.id), "illegal_move", "Cannot plan task", "is still being planned")


def test_T2_a_draft_without_a_description_waits_for_one():
    t = task(description=" ")
    t.refuses(StartDecompose(t.id), "empty_description", t.id, "--description TEXT")
    t.when(UpdateContract(t.id, description="Sell cups")).gives("task.contract_updated task.decomposition_started")


def test_CO3_an_update_changes_only_what_it_gives():
    t = task(auto_decompose=False, description="Old", objective="Sell", acceptance=("Sells",), agent="x", model="m")
    before = t.state
    t.when(UpdateContract(t.id)).gives("task.contract_updated")
    assert t.state == before
    t.do(UpdateContract(t.id, title="Store", description="", objective="Earn", workspace="/w", approval_policy="deny"))
    contract = evolve(before.contract, objective="Earn", pins=Pins("/w", "workspace-write", "deny", "x", "m"))
    assert t.state == evolve(before, title="Store", description="", contract=contract)


def test_CO3_a_contract_is_fixed_while_it_runs_or_is_judged():
    held = in_review(max_rounds=1)
    held.do(RejectTask(held.id, "No"))
    for t, why, advice in [
        (task("A"), "its work has started", "worksworn cancel"),
        (in_review(), "it is waiting for review", "worksworn reject"),
        (held, "it is at its round limit", "--max-rounds N"),
        (done(), "it has already been approved", "--based-on"),
    ]:
        t.refuses(UpdateContract(t.id, title="New"), "illegal_move", f"Cannot edit task {t.id}: {why}", advice)


def test_CO3_an_update_stops_a_planner_that_works_from_the_old_contract():
    t = task()
    ticket = t.claim("planner")
    t.when(UpdateContract(t.id, title="New")).gives("task.contract_updated work.revoked")
    t.refuses(SubmitPlan(ticket, Plan((step("A"),))), "stale_attempt", "was cancelled")


def test_CO3_CO4_an_update_under_a_block_stops_whatever_still_judges_by_the_old_one():
    for kind, t, change in [
        ("final-check", in_review(final_check=True), {"title": "New"}),
        ("check-base", task("A", checks=("old",)), {"checks": ("new",)}),
    ]:
        ticket = t.claim(kind)
        t.given(TaskBlocked(t.id, Block("work_failed", "", "in-progress")), UpdateContract(t.id, **change))
        assert t.event("work.revoked").id == ticket.work.key


def test_CO3_a_task_that_is_its_own_subtask_passes_an_update_on():
    t = task(planner=False, auto_start=False)
    t.do(UpdateContract(t.id, title="New", description="More", acceptance=(Criterion("Fast"),)))
    t.gives("task.contract_updated subtask.changed")
    assert (t["New"].assignment.detail, t["New"].assignment.acceptance) == ("More", (AcceptanceItem("a2", "Fast"),))


def test_CO2_CO3_a_bad_update_is_refused_with_every_problem():
    t = task(acceptance=("Sells",), base=LINTED)
    criteria = (Criterion("One", "a1"), Criterion("Two", "a1"), Criterion("Three", "a9"))
    assert t.problems(
        UpdateContract(t.id, title="", acceptance=criteria), "invalid_task", f"Cannot edit task {t.id}"
    ) == [
        "The title is empty.",
        "Acceptance item 2 has the unknown or repeated id 'a1'. Leave the id out for a new item.",
        "Acceptance item 3 has the unknown or repeated id 'a9'. Leave the id out for a new item.",
    ]
    assert t.problems(UpdateContract(t.id, checks=("lint",)), "invalid_task", f"Cannot edit task {t.id}") == [
        "Two checks have the same name. Give each a different name."
    ]


def test_CO7_a_task_follows_its_repository_in_any_status():
    t = task("A").review()
    t.when(UpdateContract(t.id, workspace="/moved", follows=True)).gives("task.workspace_moved")
    assert (t.state.status, t.state.contract.pins.workspace) == ("review", "/moved")
    assert t.state.source.repo == evolve(SOURCE.repo, path="/moved")
    t.when(FollowRepository(t.id, "/moved")).gives("")
    t.when(FollowRepository(t.id, "/again")).gives("task.workspace_moved")
    t.refuses(UpdateContract(t.id, workspace="/other"), "illegal_move")
    t.refuses(UpdateContract(t.id, title="New", workspace="/moved", follows=True), "illegal_move")


def test_CO4_new_checks_or_a_new_base_void_the_check_of_the_base():
    t = task("A", checks=("old",)).check_base(result("old", "cannot_start"))
    t.when(UpdateContract(t.id, checks=("old",), base=BASE)).gives("task.contract_updated")
    t.when(UpdateContract(t.id, checks=("new",))).gives("task.contract_updated task.checks_changed")
    assert (t.state.checks, t.state.base_results) == ((Check("new", "new"),), ())
    moved = Base(evolve(SOURCE, commit="fixed"))
    t.when(UpdateContract(t.id, base=moved)).gives("task.contract_updated task.base_moved")
    t.do(RetryBlocked(t.id))
    assert (t.state.base, t.state.checks, t.due) == (moved, (Check("new", "new"),), ["check-base"])


def test_CO4_a_base_that_was_sound_is_checked_again_after_such_a_change():
    for change, goals in ({"checks": ("new",)}, ()), ({"base": Base(evolve(SOURCE, commit="newer"))}, ("old",)):
        t = task(checks=("old",), acceptance=("Sells",), budget=Budget(sessions=1))
        planner = t.claim("planner")
        t.do(SubmitPlan(planner, Plan((step("A"),))))
        t.end(planner).check_base(result("old", "failed"))
        assert (t.state.block.code, t.state.base_checked) == ("budget_spent", True)
        t.do(UpdateContract(t.id, **change))
        assert (t.state.base_checked, t.state.base_results, t.state.goals) == (False, (), goals)


def test_CO4_the_checks_and_the_base_stay_once_a_worker_has_run():
    t = task("A", "B").block("A")
    for change in {"checks": ()}, {"base": LINTED}:
        t.refuses(UpdateContract(t.id, **change), "illegal_move", t.id, "a worker has already started")
    t.when(UpdateContract(t.id, agent="other")).gives("task.contract_updated")


def test_CO5_a_model_does_not_carry_over_to_another_agent():
    t = task(agent="x", model="m")
    for change, expected in [
        ({"agent": "x"}, ("x", "m")),
        ({"model": "n"}, ("x", "n")),
        ({"agent": "y"}, ("y", None)),
        ({"agent": "z", "model": "o"}, ("z", "o")),
    ]:
        t.do(UpdateContract(t.id, **change))
        assert (t.state.contract.pins.agent, t.state.contract.pins.model) == expected


def test_AC1_a_planner_must_draft_the_acceptance_that_nobody_gave():
    t = task()
    ticket = t.claim("planner")
    problems = t.problems(SubmitPlan(ticket, Plan((step("A"),))), "invalid_plan", "Cannot accept the plan")
    assert problems == ["The list of acceptance items of the task (`task_acceptance`) needs at least 1 entry."]
    t.do(SubmitPlan(ticket, Plan((step("A"),), (Criterion("Sells"), Criterion("Ships")))))
    assert items(t) == [("a1", "Sells", None), ("a2", "Ships", None)]
    assert (t.state.contract.acceptance_origin, t.state.contract.ids_issued) == ("ai-drafted", 2)
    assert (t.state.title, t.state.description) == ("Shop", "Shop")


def test_AC2_a_planner_rewords_and_adds_but_drops_nothing():
    criteria = Criterion("Sells cups", "a1"), Criterion("Sells"), Criterion("Ships"), Criterion("Bills")
    t = plan(task(acceptance=("Sells", "Ships")), *criteria)
    assert items(t) == [("a1", "Sells cups", "Sells"), ("a2", "Ships", None), ("a3", "Bills", None)]
    assert t.state.contract.acceptance_origin == "ai-refined"


def test_AC2_acceptance_that_a_planner_repeats_stays_the_users():
    t = plan(task(acceptance=("Sells",)), Criterion("Sells", "a1"))
    t.gives("subtask.planned task.plan_set session.closed task.ready task.started")
    assert t.state.contract.acceptance_origin == "human"


def test_AC2_a_planner_cannot_name_an_unknown_item_or_add_past_the_limit():
    t = task(acceptance=tuple(map(str, range(50))))
    ticket = t.claim("planner")
    for criterion, problem in [
        (Criterion("New", "a51"), "Acceptance item 1 of the task (`task_acceptance`) has the unknown or repeated id"),
        (Criterion("New"), "The list of acceptance items of the task (`task_acceptance`) is too long: it has 51"),
    ]:
        command = SubmitPlan(ticket, Plan((step("A"),), (criterion,)))
        (found,) = t.problems(command, "invalid_plan", "Cannot accept the plan")
        assert found.startswith(problem)


def test_AC3_the_users_list_replaces_the_acceptance_and_reuses_no_id():
    t = plan(task(acceptance=("Sells", "Ships", "Bills"), auto_start=False), Criterion("Sells cups", "a1"))
    criteria = Criterion("Ships"), Criterion("Ships"), Criterion("Bills"), Criterion("Invoices", "a3")
    t.do(UpdateContract(t.id, acceptance=criteria))
    assert items(t) == [("a2", "Ships", None), ("a4", "Ships", None), ("a5", "Bills", None), ("a3", "Invoices", None)]
    assert (t.state.contract.acceptance_origin, t.state.contract.ids_issued) == ("human", 5)


def test_AC4_with_a_plan_and_no_acceptance_the_objective_is_the_one_item():
    t = task("A", objective="Sell", description="Cups", auto_start=False)
    assert (items(t), t.state.title, t.state.description) == ([("a1", "Sell", None)], "Shop", "Cups")
    t.when(UpdateContract(t.id, acceptance=())).gives("task.contract_updated task.contract_updated")
    assert items(t) == [("a2", "Sell", None)]


def test_T4_a_ready_task_starts_by_itself_or_when_the_user_says_so():
    assert task("A", policy={"auto_start": False}, auto_start=True).status == "in-progress"
    t = task("A", policy={"auto_start": False})
    assert (t.status, t.due) == ("ready", [])
    assert t.when(StartImplementation(t.id)).gives("task.started").due == ["worker A"]
    t.refuses(StartImplementation(t.id), "illegal_move", "Cannot start task")


def test_CF1_looser_means_a_wider_permission_or_a_laxer_approval_policy():
    def looser(permission, approvals):
        return is_looser(Pins("", permission, approvals), "read-only", "ask")

    assert [looser("read-only", approvals) for approvals in ("deny", "ask", "allow")] == [False, False, True]
    assert looser("workspace-write", "deny")
    assert task("A", approval_policy="allow").state.unconfirmed
    assert task("A", approval_policy="ask", policy={"approval_policy": "deny"}).state.unconfirmed


def test_T4_CF1_looser_pins_are_planned_and_then_wait_for_the_user():
    t = plan(task(policy=STRICT), Criterion("Sells"))
    assert (t.status, t.due) == ("ready", [])
    t.refuses(StartImplementation(t.id), "unconfirmed", t.id, "have not been confirmed")
    t.when(ConfirmPermission(t.id)).gives("task.confirmed task.started")
    t.when(ConfirmPermission(t.id)).gives("")


def test_CF1_only_the_user_confirms_with_the_task_or_after_it():
    assert task("A", policy=STRICT, confirm=True).status == "in-progress"
    t = task("A", policy=STRICT)
    message = t.refuses(CreateTask("Nightly", confirm=True), "forbidden", by="system")
    assert message == "Cannot confirm a task as the engine: only the user can do that. Ask the user to do it."
    t.refuses(ConfirmPermission(t.id), "forbidden", by="system")
    t.do(CancelTask(t.id))
    t.refuses(ConfirmPermission(t.id), "illegal_move", t.id, "was cancelled")


def test_CF2_a_repositorys_commands_are_confirmed_once_for_each_exact_list():
    t = task("A", base=LINTED)
    assert (t.status, t.task.confirmation.commands) == ("ready", ("make lint",))
    confirmed = {"id": REPO.id, "fingerprint": LINTED.recipe.fingerprint, "commands": ("make lint",)}
    t.when(ConfirmPermission(t.id)).then(("repository.commands_confirmed", confirmed), "task.confirmed", "task.started")
    assert t.create("A", base=LINTED).status == "in-progress"
    assert t.create("A", base=Base(SOURCE, Recipe(setup=("make lint",))), confirm=True).fact("task.confirmed")
    assert t.create("A", base=LINTED).status == "in-progress"
    assert t.create("A", base=Base(SOURCE, Recipe((LINT,), ("make",)))).status == "ready"
    assert t.create("A", base=evolve(LINTED, source=evolve(SOURCE, repo=evolve(REPO, id="r2")))).status == "ready"


def test_CF2_without_git_commands_are_confirmed_for_their_folder():
    base = Base(None, LINTED.recipe)
    t = task("A", base=base, confirm=True)
    assert repository_id(t.state) == derive_id("r", "/shop")
    assert t.create("A", base=base).status == "in-progress"
    assert t.create("A", base=base, workspace="/other").status == "ready"


def test_CF2_commands_can_be_confirmed_without_a_task():
    t = Story()
    assert t.world.repository(REPO.id) == Repository(REPO.id)
    t.refuses(ConfirmCommands(REPO, LINTED.recipe), "forbidden", by="agent")
    t.when(ConfirmCommands(REPO, LINTED.recipe)).gives("repository.commands_confirmed")
    t.when(ConfirmCommands(REPO, LINTED.recipe)).gives("")
    assert t.create("A", base=LINTED).status == "in-progress"


def test_CF3_a_changed_pin_asks_again_and_holds_up_new_work():
    t = task("A", policy=STRICT, confirm=True).block("A")
    t.when(UpdateContract(t.id, title="Same pins")).gives("task.contract_updated")
    t.when(UpdateContract(t.id, agent="other")).gives("task.contract_updated task.confirmation_asked")
    t.do(RetryBlocked(t.id))
    assert (t.status, t.due) == ("in-progress", [])
    assert t.when(ConfirmPermission(t.id)).gives("task.confirmed").due == ["worker A"]


def test_CF3_a_new_base_asks_about_its_commands_and_tighter_pins_drop_the_question():
    t = task()
    t.when(UpdateContract(t.id, base=LINTED)).gives("task.contract_updated task.base_moved task.confirmation_asked")
    t = task("A", policy=STRICT)
    t.do(UpdateContract(t.id, permission="read-only"))
    t.gives("task.contract_updated task.confirmation_dropped task.started")


def test_CF4_an_answer_to_an_earlier_question_is_refused():
    t = task("A", base=LINTED)
    read, pins = question(t.state), t.state.contract.pins
    assert read == Question(derive_id("q", t.id, pins, LINTED.recipe.fingerprint), pins, ("make lint",))
    t.do(UpdateContract(t.id, approval_policy="allow"))
    t.refuses(ConfirmPermission(t.id, read.id), "stale_confirmation", t.id, "has changed since you read it")
    t.do(ConfirmPermission(t.id, question(t.state).id))
    assert t.status == "in-progress"


def test_CF5_agent_settings_hold_up_no_task_and_confirming_them_retries_what_could_not_start():
    t = task("A", "B", base=Base(SOURCE, Recipe(agent_settings=AgentSettings("hash", (".mcp.json",)))), open_plan=True)
    assert (t.task.confirmation, t.task.settings_question.agent_settings) == (None, (".mcp.json",))
    t.end(t.claim("worker", "A"), "failed").block("B")
    t.when(ConfirmPermission(t.id, t.task.settings_question.id)).gives("repository.commands_confirmed subtask.retried")
    assert (t.statuses, t.task.settings_question) == ({"A": "pending", "B": "blocked"}, None)
    t.end(t.claim("worker", "A"), "failed").when(ConfirmPermission(t.id)).gives("")
