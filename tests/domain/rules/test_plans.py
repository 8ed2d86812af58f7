"""Plans: those from a planner, those from the user, and open plans."""

from attrs import evolve

from tests.domain.story import ENDS, IN_WORDS, STARTS, Story, done, sources_and_texts, step, task
from worksworn.domain.aggregates.subtask import Assignment
from worksworn.domain.commands import ClosePlan, CreateTask, EditSubtasks, RetryBlocked, StepEdit, WaiveSubtask
from worksworn.domain.value_objects.contract import AcceptanceItem, Criterion
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.value_objects.plan import Plan, Step, step_problems
from worksworn.domain.work_reports import SubmitPlan

MISSED = "The session ended without submitting a result."


def ready(*steps, **fields):
    return task(*steps, auto_start=False, **fields)


def actors(t, *names):
    return {fact.actor.kind for fact in t.facts if fact.event.NAME in names}


def test_T3_S1_a_planners_plan_becomes_pending_subtasks():
    t = task(acceptance=("Sells",))
    ticket = t.claim("planner")
    t.gives(f"work.claimed {STARTS}")
    second = Step("B", "Do B", (Criterion("One"), Criterion("Two")), ("A", "A"))
    assert t.do(SubmitPlan(ticket, Plan((second, step("A"))))) == ticket.id
    t.gives("subtask.planned subtask.planned task.plan_set session.closed task.ready task.started")
    assert actors(t, "subtask.planned", "task.plan_set") == {"system"}
    items = AcceptanceItem("c1", "One"), AcceptanceItem("c2", "Two")
    assert t["B"].assignment == Assignment("B", "Do B", items, (t["A"].id,))
    assert t.state.subtasks == (derive_id("s", t.id, 1), derive_id("s", t.id, 2))
    assert (t.statuses, t.state.plan_edited, t.state.solo) == ({"B": "pending", "A": "pending"}, False, False)
    t.end(ticket).gives(ENDS)


def test_T3_a_plan_that_comes_with_the_task_needs_no_planner():
    t = task("A", acceptance=("Sells",))
    t.gives("task.created subtask.planned task.plan_set task.decomposition_started task.ready task.started")
    assert actors(t, "subtask.planned", "task.plan_set") == {"human"}


def test_T3_PL2_without_a_planner_the_task_is_its_own_subtask():
    t = task(planner=False, description="Cups")
    t.gives(
        "task.created task.decomposition_started task.contract_updated subtask.planned task.plan_set task.ready"
        " task.started"
    )
    assert t["Shop"].assignment == Assignment("Shop", "Cups", (AcceptanceItem("a1", "Shop"),), ())
    assert (t.state.subtasks, t.state.subtasks_issued, t.state.solo) == ((derive_id("s", t.id, 1),), 1, True)
    assert task(planner=False, base=Base()).due == ["worker Shop"]


def test_PL1_a_plan_at_every_limit_is_valid():
    rest = [step(str(n)) for n in range(49)]
    first = Step("x" * 120, "x" * 32_000, (Criterion("x" * 2000),) * 50, ("0",) * 50)
    assert list(step_problems([first, *rest])) == []
    assert list(step_problems([evolve(step("A"), detail="")])) == []


def test_PL1_a_bad_plan_is_refused_with_every_problem():
    long = Step("x" * 121, "x" * 32_001, (Criterion("x" * 2001), *[Criterion("x")] * 49, Criterion("")))
    many = evolve(step("D"), deps=(*"A" * 50, "unread"))
    steps = (step("A"), step("A"), Step(" "), long, step("B:C,Z"), step("C:B"), many)
    assert Story().problems(
        CreateTask("Shop", subtasks=steps), "invalid_plan", "Cannot create the task with this plan"
    ) == [
        "2 subtasks have the title 'A'. Give each a different title.",
        "Subtask 3 has no title.",
        "Subtask 3 has no acceptance items. Give it at least one.",
        "The title of subtask 4 is too long: it has 121 characters, and the limit is 120.",
        "The detail of subtask 4 is too long: it has 32,001 characters, and the limit is 32,000.",
        "The list of acceptance items of subtask 4 is too long: it has 51 entries, and the limit is 50.",
        "Acceptance item 1 of subtask 4 is too long: it has 2,001 characters, and the limit is 2,000.",
        "Subtask 5 depends on 'Z', but no subtask has that title.",
        "The list of dependencies (`deps`) of subtask 7 is too long: it has 51 entries, and the limit is 50.",
        "The dependencies form a cycle: 'B' -> 'C' -> 'B'. Remove one of them.",
    ]


def test_PL1_a_plan_has_1_to_50_subtasks_and_a_longer_one_is_not_read():
    assert list(step_problems([])) == ["The list of subtasks needs at least 1 entry."]
    assert list(step_problems([step("A")] * 50)) == ["50 subtasks have the title 'A'. Give each a different title."]
    assert list(step_problems([step("A")] * 51)) == [
        "The list of subtasks is too long: it has 51 entries, and the limit is 50."
    ]


def test_PL1_a_planner_fixes_a_refused_plan_in_the_same_session():
    t = task(acceptance=("Sells",))
    ticket = t.claim("planner")
    t.refuses(SubmitPlan(ticket, Plan((step("A:A"),))), "invalid_plan", "cycle: 'A' -> 'A'")
    t.do(SubmitPlan(ticket, Plan((step("A"),))))
    assert t.due == ["worker A"]


def test_T8_T11_PL3_two_planners_without_a_plan_block_the_task_until_a_retry():
    t = task(acceptance=("Sells",))
    t.end(t.claim("planner")).gives(f"{ENDS} task.plan_missed")
    t.end(t.claim("planner"), detail="It gave up.").gives(f"{ENDS} task.plan_missed task.blocked")
    assert sources_and_texts(t.state.feedback) == [("engine", MISSED), ("engine", f"{MISSED} It gave up.")]
    assert (t.task.blocked_code, t.due) == ("planning_failed", [])
    assert t.task.blocked_reason == f"Planning failed 2 times. {MISSED} It gave up."
    t.when(RetryBlocked(t.id, note="Look in src")).then(("task.resumed", {"status": "decomposing"}))
    assert (t.state.block, t.state.plan_misses, sources_and_texts(t.state.notes)) == (
        None,
        0,
        [("person", "Look in src")],
    )
    t.do(SubmitPlan(t.claim("planner"), Plan((step("A"),))))
    assert (t.status, t.state.feedback) == ("in-progress", ())


def test_S10_PL4_the_user_adds_changes_and_removes_subtasks_of_a_ready_plan():
    t = ready("A", "B:A", "C", "D")
    a, b, c, d = t.state.subtasks
    change = (StepEdit(a, title="First"), StepEdit(d, detail="", acceptance=(Criterion("New"),), deps=("First",)))
    t.do(EditSubtasks(t.id, add=(step("E:B"),), change=change, remove=(c, c)))
    t.gives("subtask.removed subtask.changed subtask.changed subtask.planned task.plan_set")
    assert {fact.actor.kind for fact in t.facts} == {"human"}
    assert t.state.subtasks == (a, b, d, derive_id("s", t.id, 5))
    assert t["First"].assignment == Assignment("First", "Do A", (AcceptanceItem("c1", "A works"),), ())
    assert t["D"].assignment == Assignment("D", "", (AcceptanceItem("c1", "New"),), (a,))
    assert (t["B"].assignment.deps, t["E"].assignment.deps) == ((a,), (b,))
    assert (t.world.subtask(c).status, t.state.plan_edited, t.state.subtasks_issued) == ("cancelled", True, 5)


def test_PL4_an_edit_must_leave_a_valid_plan():
    t = ready("A", "B:A", "C:A")
    a, b, c = t.state.subtasks
    for edit, problem in [
        ({"remove": (a,)}, "'A' cannot be removed, because other subtasks depend on it: 'B', 'C'."),
        ({"remove": (a, b, c)}, "The list of subtasks needs at least 1 entry."),
        (
            {"change": (StepEdit(a, deps=("B",)),)},
            "The dependencies form a cycle: 'A' -> 'B' -> 'A'. Remove one of them.",
        ),
        ({"add": (step("B"),)}, "2 subtasks have the title 'B'. Give each a different title."),
    ]:
        assert t.problems(EditSubtasks(t.id, **edit), "invalid_plan", f"Cannot edit the plan of task {t.id}") == [
            problem
        ]
    for edit in {"remove": ("s9",)}, {"change": (StepEdit("s9"),)}:
        t.refuses(EditSubtasks(t.id, **edit), "subtask_not_found", t.id, "no subtask 's9'")


def test_PL4_a_subtask_replaced_under_its_title_keeps_its_dependants():
    t = ready("A", "B:A")
    t.do(EditSubtasks(t.id, remove=(t["A"].id,), add=(step("A"),)))
    assert t["B"].assignment.deps == (derive_id("s", t.id, 3),)


def test_PL4_a_task_that_was_its_own_subtask_stops_being_so_when_edited():
    t = ready(planner=False)
    t.do(EditSubtasks(t.id, add=(step("B"),)))
    assert (list(t.statuses), t.state.solo) == (["Shop", "B"], False)


def test_PL4_a_closed_plan_cannot_be_edited_before_or_after_it_is_ready():
    for t in task(), task("A"), task("A").block("A"), task(open_plan=True):
        why = "its work has started" if t.status == "in-progress" else IN_WORDS[t.status]
        t.refuses(EditSubtasks(t.id, add=(step("B"),)), "illegal_move", f"Cannot edit the plan of task {t.id}", why)


def test_PL5_an_open_plan_grows_while_it_runs_and_holds_review_until_it_is_closed():
    t = task(planner=False, open_plan=True)
    assert (t.status, t.statuses, t.due) == ("in-progress", {}, [])
    t.when(EditSubtasks(t.id, add=(step("A"),))).gives("task.contract_updated subtask.planned task.plan_set")
    for edit in {"remove": (t["A"].id,)}, {"change": (StepEdit(t["A"].id),)}:
        t.refuses(EditSubtasks(t.id, **edit), "illegal_move")
    assert t.deliver("A").due == []
    t.when(EditSubtasks(t.id, add=(step("B:A"),))).gives("subtask.planned task.plan_set")
    t.deliver("B").when(ClosePlan(t.id), by="system").gives("task.plan_closed")
    assert (t.due, t.state.plan_edited) == (["check-tip"], False)
    t.when(ClosePlan(t.id)).gives("")


def test_PL5_an_open_plan_may_be_emptied_or_added_to_under_a_block():
    t = ready("A", open_plan=True)
    t.when(EditSubtasks(t.id, remove=(t["A"].id,))).gives("subtask.removed task.plan_set")
    t = task(open_plan=True)
    t.end(t.claim("planner"), "failed").do(EditSubtasks(t.id, add=(step("A"),)))
    t.when(RetryBlocked(t.id)).gives("task.resumed task.ready task.started")


def test_AC4_PL5_an_empty_plan_that_is_closed_is_judged_by_its_objective():
    t = task(planner=False, open_plan=True)
    t.when(ClosePlan(t.id)).gives("task.plan_closed task.contract_updated")
    assert (t.state.contract.acceptance, t.due) == ((AcceptanceItem("a1", "Shop"),), ["check-tip"])
    t = done()
    t.refuses(ClosePlan(t.id), "illegal_move", t.id, "has already been approved")


def test_PL6_in_an_open_plan_a_blocked_subtask_holds_up_only_its_dependants():
    t = task("A", "B:A", "C", open_plan=True).block("A")
    assert (t.status, t.due) == ("in-progress", ["worker C"])
    t.when(RetryBlocked(t.id)).gives("subtask.retried")
    t.block("A").when(ClosePlan(t.id)).gives("task.plan_closed task.blocked")
    t.do(WaiveSubtask(t["A"].id, "Not needed"))
    assert t.due == ["worker B", "worker C"]
