"""Permission requests: an agent asks the user to allow one call."""

from attrs import evolve

from tests.domain.story import ENDS, NOW, REQUEST, task
from worksworn.domain.aggregates.permission_request import Approval, PermissionRequest
from worksworn.domain.aggregates.subtask import SubtaskBlock
from worksworn.domain.aggregates.task import AllowedCommand, Block
from worksworn.domain.commands import CancelTask, DecideApproval, RetryBlocked, UpdateContract
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.work_reports import ExpireApproval, RecordConfinement, RequestApproval

ASKED = "approval.requested session.question_opened"
EXPIRED = "approval.expired session.question_settled"
DEADLINE = NOW + 1800


def asking(**fields):
    t = task("A", **fields)
    ticket = t.claim("worker", "A")
    return t, ticket, t.ask(ticket)


def test_A1_each_call_is_a_permission_request_of_its_own():
    t, ticket, first = asking()
    assert t.gives(ASKED).approval(first) == Approval(derive_id("p", ticket.id, 0), t.id, ticket.id, REQUEST, DEADLINE)
    t.do(DecideApproval(first, True))
    second, third = t.ask(ticket), t.ask(ticket)
    assert (second, t.approval(second).status) == (derive_id("p", ticket.id, 1), "pending")
    assert t.session(ticket).asking == (second, third)
    assert t.given(DecideApproval(second, False)).session(ticket).asking == (third,)


def test_A1_QU1_a_command_is_kept_whole_or_refused_and_a_title_is_cut():
    t, ticket, _ = asking()
    half = "x" * 128 * 1024
    request = t.approval(t.ask(ticket, PermissionRequest("x" * 9000, half, (half,)))).request
    assert (len(request.title), request.command, request.paths) == (8192, half, (half,))
    t.ask(ticket, PermissionRequest("Edit", None, (half, half)))
    t.ask(ticket, PermissionRequest("Browse"))
    long = RequestApproval(ticket, PermissionRequest("Run", half, (half, "x")))
    assert t.problems(long, "invalid_arguments", "Cannot ask for permission") == [
        "The command with its paths is too long: it has 262,145 characters, and the limit is 262,144."
    ]
    t.submit(ticket).refuses(RequestApproval(ticket, REQUEST), "session_closed")


def test_A2_A3_only_the_user_answers_and_only_once():
    for allow, status in (True, "allowed"), (False, "denied"):
        t, _, question = asking()
        for actor in "agent", "system":
            t.refuses(DecideApproval(question, allow), "forbidden", by=actor)
        t.when(DecideApproval(question, allow), at=DEADLINE - 1).gives(f"approval.{status} session.question_settled")
        t.refuses(DecideApproval(question, not allow), "approval_settled", f"has already been {status}")
        t.when(ExpireApproval(question), at=DEADLINE).gives("")
        assert (t.approval(question).status, t["A"].status) == (status, "in-progress")


def test_A4_a_policy_of_deny_or_allow_answers_at_once_and_on_record():
    for policy, status in ("deny", "denied"), ("allow", "allowed"):
        t, ticket, question = asking(approval_policy=policy, confirm=True)
        t.gives(f"{ASKED} approval.policy_applied session.question_settled")
        assert (t.approval(question).status, t.session(ticket).asking) == (status, ())


def test_A4_a_policy_of_allow_counts_only_once_it_is_confirmed():
    for policy, status in ("allow", "pending"), ("deny", "denied"):
        t = task(approval_policy=policy, policy={"permission": "read-only"})
        assert t.approval(t.ask(t.claim("planner"))).status == status


def test_A5_QU2_silence_refuses_the_call_stops_the_session_and_blocks_its_subtask():
    t, ticket, question = asking()
    t.when(ExpireApproval(question), at=DEADLINE - 1).gives("")
    t.refuses(DecideApproval(question, True), "approval_settled", question, "has expired", at=DEADLINE)
    t.when(ExpireApproval(question)).gives(f"{EXPIRED} work.revoked subtask.blocked task.blocked")
    assert (t.approval(question).status, t.event("approval.expired").reason) == ("expired", "nobody answered in time")
    detail = "The worker session asked for permission, and nobody answered in time: rm -rf build"
    assert t["A"].block == SubtaskBlock("approval_expired", detail)
    assert t.end(ticket).gives(ENDS).given(RetryBlocked(t.id)).due == ["worker A"]


def test_T8_QU2_a_planners_unanswered_permission_request_blocks_the_task():
    t = task(policy={"approval_timeout_s": 5})
    t.do(ExpireApproval(t.ask(t.claim("planner"), PermissionRequest("x" * 600))), at=NOW + 5)
    asked = f"{'x' * 125}\n[... cut ...]\n{'x' * 360}"
    detail = f"The planner session asked for permission, and nobody answered in time: {asked}"
    assert t.state.block == Block("approval_expired", detail, "decomposing")


def test_A5_QU3_a_permission_request_ends_with_its_session_and_blocks_nothing():
    for reason, end in [
        ("its session ended", lambda t, ticket: t.end(ticket, "released")),
        ("its session submitted its result", lambda t, ticket: t.submit(ticket)),
        ("its session was stopped", lambda t, _: t.do(CancelTask(t.id))),
    ]:
        t, ticket, question = asking()
        end(t, ticket)
        assert (t.event("approval.expired").reason, t.approval(question).status) == (reason, "expired")
        assert (t["A"].block, t.session(ticket).asking) == (None, ())


def test_A4_CF3_a_running_session_gains_nothing_from_an_unconfirmed_change():
    t = task("A", "B")
    ticket = t.claim("worker", "B")
    t.block("A").do(UpdateContract(t.id, approval_policy="allow"))
    assert t.approval(t.ask(ticket)).status == "pending"


def test_A4_QU6_a_command_that_is_allowed_for_the_task_is_not_asked_about_again():
    here = evolve(REQUEST, directory="/worktrees/a/web", folder="web")
    t = task("A", "B")
    a, b = t.claim("worker", "A"), t.claim("worker", "B")
    asked, waiting = t.ask(a, here), t.ask(b, evolve(here, directory="/worktrees/b/web"))
    t.refuses(DecideApproval(asked, True, for_task=True), "forbidden", by="agent")
    t.do(DecideApproval(asked, True, for_task=True))
    assert (t.state.allowed_commands, t.approval(waiting).status) == (
        (AllowedCommand("rm -rf build", "web"),),
        "allowed",
    )
    assert t.approval(t.ask(b, here)).status == "allowed"
    for other in evolve(here, command="rm -rf build /"), evolve(here, folder="."), evolve(here, edits=True):
        assert t.approval(t.ask(a, other)).status == "pending"
    assert t.create("A").approval(t.ask(t.claim("worker", "A"), here)).status == "pending"


def test_QU6_it_covers_neither_a_read_only_session_nor_a_policy_of_deny():
    t, ticket, asked = asking(final_check=True)
    t.given(DecideApproval(asked, True, for_task=True)).submit(ticket, verdict="fail").end(ticket)
    assert t.review().approval(t.ask(t.claim("final-check"))).status == "pending"
    t, ticket, asked = asking()
    t.given(DecideApproval(asked, True, for_task=True)).end(ticket, "failed")
    t.given(UpdateContract(t.id, approval_policy="deny"), RetryBlocked(t.id))
    assert t.approval(t.ask(t.claim("worker", "A"))).status == "denied"


def test_QU6_what_was_allowed_in_a_sandbox_is_asked_about_outside_one():
    t = task("A", "B")
    confined, unconfined = t.claim("worker", "A"), t.claim("worker", "B")
    t.do(RecordConfinement(confined))
    waiting = t.ask(unconfined)
    t.do(DecideApproval(t.ask(confined), True, for_task=True))
    asked = t.ask(confined), waiting, t.ask(unconfined)
    assert [t.approval(each).status for each in asked] == ["allowed", "pending", "pending"]


def test_QU6_only_a_command_can_be_allowed_for_the_task():
    t, ticket, asked = asking()
    t.refuses(DecideApproval(asked, False, for_task=True), "invalid_arguments")
    for request in PermissionRequest("Fetch a page"), evolve(REQUEST, edits=True):
        t.refuses(DecideApproval(t.ask(ticket, request), True, for_task=True), "invalid_arguments")
