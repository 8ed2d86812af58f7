"""The checks on the base and on the finished work, the final check, approval and rejection."""

from attrs import evolve

from tests.domain.story import (
    ENDS,
    IN_WORDS,
    LINTED,
    NOW,
    REDONE,
    SOURCE,
    STARTS,
    STAT,
    TIP,
    done,
    evidence,
    in_review,
    result,
    sources_and_texts,
    task,
)
from worksworn.domain.aggregates.subtask import Subtask
from worksworn.domain.aggregates.task import Block, FinalCheck
from worksworn.domain.brief import comments_for, comments_on_task
from worksworn.domain.commands import (
    ApproveSubtask,
    ApproveTask,
    CancelTask,
    ClosePlan,
    ConfirmPermission,
    GenerateTaskEvidence,
    RaiseMaxRounds,
    RejectSubtask,
    RejectTask,
    RetryBlocked,
)
from worksworn.domain.value_objects.checks import Check, Recipe
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.work_reports import FinishMerge, RecordCollection, RecordTip, SubmitEvidence, SubmitTriage

LAST = ("earlier-attempt", "The last evidence (c1: pass) said: Did it")
UNIT_FAILED = ("checks", "The check 'unit' failed:\noutput of unit")


def reject(t, *titles, comment="Too slow"):
    t.do(RejectTask(t.id, comment, tuple(t[title].id for title in titles)))
    return t


def with_check(*steps, **fields):
    return task(*steps, checks=("unit",), **fields).check_base().deliver(*(step[0] for step in steps))


def test_CH1_the_base_is_checked_before_any_worker_starts():
    t = task("A", base=LINTED, confirm=True)
    assert t.due == ["check-base"]
    t.check_base().gives("work.ended task.base_checked")
    assert (t.state.base_results, t.due) == ((result("lint"),), ["worker A"])


def test_T8_CH2_a_repositorys_check_that_fails_on_the_base_blocks_the_task():
    t = task("A", base=LINTED, checks=("unit",), confirm=True)
    t.check_base(result("lint", "failed"), result("unit", "failed")).gives("work.ended task.base_checked task.blocked")
    detail = (
        f"The base commit does not pass its checks. Commit a fix and run `worksworn retry {t.id}`."
        f" If this task is meant to fix the failure, run `worksworn retry {t.id} --goal lint` instead."
        "\nThe check 'lint' failed:\noutput of lint"
    )
    assert (t.state.block, t.state.goals) == (Block("base_failing", detail, "in-progress"), ())
    assert t.when(RetryBlocked(t.id, base=LINTED)).gives("task.resumed").due == ["check-base"]


def test_CH2_CH3_the_advice_for_a_failing_base_names_each_check_quoted_for_the_shell():
    t = task("A", base=LINTED, checks=("make test",), confirm=True)
    t.check_base(evolve(result("lint", "failed"), output="\n"), evolve(result("make test", "cannot_start"), output=""))
    advice, report = t.state.block.detail.split("\n", 1)
    assert f"`worksworn retry {t.id} --goal lint --goal 'make test'`" in advice
    assert f"`worksworn edit {t.id} --check COMMAND`" in advice
    assert report == (
        "The check 'lint' failed, with no output.\n\nThe check 'make test' could not start, with no output."
    )
    t.do(RetryBlocked(t.id, goals=("lint", "make test")))
    assert t.check_base(result("lint", "failed"), result("make test", "cannot_start")).due == ["worker A"]


def test_CH2_a_given_check_that_cannot_start_or_times_out_blocks_the_task():
    for outcome in "cannot_start", "timed_out":
        assert task("A", checks=("unit",)).check_base(result("unit", outcome)).task.blocked_code == "base_failing"


def test_CH2_CF3_a_retry_takes_up_a_fixed_base_and_asks_about_its_new_commands():
    t = task("A", base=LINTED, confirm=True).check_base(result("lint", "failed"))
    fixed = evolve(LINTED, source=evolve(SOURCE, commit="fixed"))
    t.when(RetryBlocked(t.id, base=fixed)).gives("task.base_moved task.resumed")
    assert (t.state.base, t.state.base_results) == (fixed, ())
    other = Base(SOURCE, Recipe((Check("new", "make new"),)))
    t.check_base(result("lint", "failed")).do(RetryBlocked(t.id, base=other, goals=("new",)))
    assert t.gives("task.base_moved task.confirmation_asked task.goals_set task.resumed").due == []


def test_CH2_a_retry_leaves_the_base_of_work_that_has_begun():
    t = task("A").block("A")
    t.when(RetryBlocked(t.id, base=LINTED)).gives("subtask.retried task.resumed")


def test_CH3_a_given_check_that_fails_on_the_base_is_a_goal_until_a_merge_passes_it():
    t = task("A", "B", "C", checks=("unit", "slow", "fine"))
    t.check_base(result("unit", "failed"), result("slow", "failed"), result("fine"))
    assert t.gives("work.ended task.base_checked task.goals_set").state.goals == ("unit", "slow")
    t.merge(t.queue("A"), result("unit", "failed"), result("fine"))
    t.gives("work.ended job.succeeded lane.left worktree.marked subtask.delivered worktree.retired")
    assert t.merge(t.queue("B"), result("unit"), result("slow", "failed")).state.goals == ("slow",)
    ticket = t.prepare(t.queue("C"), result("slow"))
    t.given(CancelTask(t.id), FinishMerge(ticket, True))
    assert t.state.goals == ("slow",)


def test_CH3_the_user_can_name_a_failing_check_a_goal_until_the_base_is_sound():
    t = task("A", base=LINTED, checks=("unit",), confirm=True).check_base(result("lint", "failed"))
    t.refuses(RetryBlocked(t.id, goals=("typo",)), "check_not_found", "'typo'", "Choose one of these: 'lint', 'unit'.")
    t.when(RetryBlocked(t.id, goals=("lint", "lint"))).then(("task.goals_set", {"goals": ("lint",)}), "task.resumed")
    t.check_base(result("lint", "timed_out"), result("unit")).gives("work.ended task.base_checked")
    t.block("A").refuses(RetryBlocked(t.id, goals=("unit",)), "illegal_move", "its base has already been checked")


def test_T8_CH4_checks_that_cannot_be_run_block_the_task():
    for t, kind in (task("A", checks=("unit",)), "check-base"), (task("A").deliver("A"), "check-tip"):
        t.end(t.claim(kind), "failed", "no space").gives("work.ended task.blocked")
        assert t.state.block == Block("work_failed", "The task's checks could not be run. no space", "in-progress")
        assert t.when(RetryBlocked(t.id)).due == [kind]


def test_T5_FC1_the_whole_is_checked_then_judged_and_then_reaches_review():
    t = with_check("A", final_check=True)
    assert t.due == ["check-tip"]
    flags = (Flag("tests_deleted", "a_test.py"),)
    t.when(RecordTip(t.claim("check-tip"), TIP, (result("unit"),), flags, STAT)).gives("work.ended task.checked")
    ticket = t.claim("final-check")
    assert t.gives(f"work.claimed {STARTS}").session(ticket).spec.writes is False
    t.refuses(SubmitEvidence(ticket, evidence("c1")), "invalid_evidence", "item a1", "needs exactly one verdict")
    t.submit(ticket).then("task.evidence_submitted", "session.closed", ("task.review_reached", {"commit": TIP}))
    assert t.state.final == FinalCheck(True, TIP, (result("unit"),), flags, STAT, evidence("a1"), ticket.id)
    assert (t.status, t.state.waits, t.end(ticket).gives(ENDS).due) == ("review", 1, [])


def test_T5_without_git_the_whole_is_checked_only_if_there_are_checks():
    assert task("A", base=Base()).run("worker", "A").status == "review"
    assert task("A", base=Base(), checks=("unit",)).check_base().run("worker", "A").due == ["check-tip"]


def test_T5_review_waits_for_a_superseded_merge_that_may_yet_land():
    t = task("A")
    ticket = t.prepare(t.queue("A"))
    reject(t, "A").run("worker", "A")
    t.given(_nothing_to_merge(t))
    assert (t["A"].delivery, t.due) == ("nothing_to_merge", [])
    assert t.given(FinishMerge(ticket, True)).due == ["check-tip"]


def _nothing_to_merge(t):
    return RecordCollection(t.claim("collect", "A"), "base", None)


def test_FC2_a_failing_check_brings_one_rework_in_each_round():
    t = with_check("A").check_tip(result("unit", "failed"))
    t.gives(f"work.ended task.checked task.rework_ordered {REDONE}")
    assert (sources_and_texts(t["A"].feedback), t.state.round, t.state.final) == ([UNIT_FAILED, LAST], 1, FinalCheck())
    reject(t.deliver("A"), "A").deliver("A").check_tip(result("unit", "failed"))
    assert (t.status, [flag.code for flag in t.task.flags]) == ("review", ["checks_failing"])
    reject(t).deliver("A").check_tip(evolve(result("unit", "failed"), output="x" * 20_000))
    assert (t.due, len(t["A"].feedback[-2].text)) == (["worker A"], 16_000)


def test_FC2_RJ2_triage_picks_what_a_failing_check_sends_back():
    t = with_check("A", "B").check_tip(result("unit", "failed")).gives("work.ended task.checked task.triage_opened")
    assert (t.status, t.due) == ("in-progress", ["triage"])
    t.do(SubmitTriage(t.claim("triage"), (t["B"].id,)))
    assert (sources_and_texts(t["B"].feedback), t.state.auto_reworked) == ([UNIT_FAILED, LAST], True)


def test_FC2_with_no_subtask_to_redo_a_failing_check_goes_to_review():
    t = task(planner=False, open_plan=True, checks=("unit",)).check_base()
    t.given(ClosePlan(t.id)).check_tip(result("unit", "failed")).gives("work.ended task.checked task.review_reached")


def test_FC3_a_fail_verdict_reaches_review_and_so_do_two_silent_sessions():
    assert in_review(final_check=True).run("final-check", verdict="fail").status == "review"
    t = in_review(final_check=True)
    t.end(t.claim("final-check")).gives(f"{ENDS} task.evidence_missed")
    assert t.event("task.evidence_missed").reason == "The session ended without submitting a result."
    t.end(t.claim("final-check")).gives(f"{ENDS} task.evidence_missed task.review_reached")
    assert (t.state.final.commit, [flag.code for flag in t.task.flags]) == (TIP, ["no_evidence"])


def test_T12_FC2_running_the_final_check_again_voids_it_and_brings_no_rework():
    t = with_check("A", final_check=True).check_tip().run("final-check")
    t.when(GenerateTaskEvidence(t.id)).gives("task.recheck_started")
    assert (t.state.final, t.state.round, t.due) == (FinalCheck(repeated=True), 1, ["check-tip"])
    t.refuses(GenerateTaskEvidence(t.id), "illegal_move", "Cannot recheck task")
    assert t.check_tip(result("unit", "failed")).run("final-check").state.waits == 2


def test_T6_S4_approval_makes_the_task_and_its_subtasks_done():
    t = in_review("A", "B")
    t.do(ApproveSubtask(t["A"].id))
    for actor in "agent", "system":
        t.refuses(ApproveTask(t.id), "forbidden", by=actor)
    t.when(ApproveTask(t.id)).then(("task.approved", {"commit": TIP}), ("subtask.approved", {"id": t["B"].id}))
    assert (t.status, t.state.approved_at, t.statuses) == ("done", NOW, {"A": "done", "B": "done"})
    assert (t.state.unlanded, t.state.ever_rejected) == (True, False)
    for early in t, task("A"), task("A").block("A"):
        early.refuses(ApproveTask(early.id), "illegal_move", "Cannot approve task", IN_WORDS[early.status])


def test_T6_a_commit_named_in_an_approval_must_be_the_one_under_review():
    t = in_review()
    t.refuses(ApproveTask(t.id, "1234567"), "stale_approval", "at 1234567:", f"review is {TIP}.")
    for commit in TIP[:6], "":
        t.refuses(ApproveTask(t.id, commit), "stale_approval", f"at {commit}:", f"7 characters of {TIP}.")
    assert t.when(ApproveTask(t.id, TIP[:7].upper())).status == "done"
    t = task("A", base=Base()).run("worker", "A")
    t.refuses(ApproveTask(t.id, TIP), "stale_approval", "it has no commit")


def test_T7_S5_RJ1_a_rejection_starts_a_round_and_voids_the_final_check():
    t = task("A").block("A")
    t.given(RetryBlocked(t.id)).review()
    before = t["A"]
    reject(t).gives(f"task.rejected task.rework_ordered {REDONE}")
    state = t.state
    assert (state.status, state.round, state.final, state.rejected_commit) == ("in-progress", 2, FinalCheck(), TIP)
    assert (sources_and_texts(state.feedback), state.ever_rejected, state.auto_reworked) == (
        [("person", "Too slow")],
        True,
        False,
    )
    kept = {"sessions": before.sessions, "blocks": 1, "ever_merged": True, "feedback": t["A"].feedback}
    assert t["A"] == Subtask(before.id, t.id, before.assignment, round=2, **kept)
    assert sources_and_texts(t["A"].feedback) == [("person", "Too slow"), LAST]
    t.run("worker", "A").do(_nothing_to_merge(t))
    assert t["A"].ever_merged


def test_T7_a_rejection_needs_a_comment_a_task_in_review_and_its_own_subtasks():
    t = in_review()
    for comment, problem in (
        (" ", "is empty."),
        ("x" * 8001, "is too long: it has 8,001 characters, and the limit is 8,000."),
    ):
        assert t.problems(RejectTask(t.id, comment), "invalid_comment", f"Cannot reject task {t.id}") == [
            f"The comment {problem}"
        ]
    t.refuses(RejectTask(t.id, "No", ("s9",)), "subtask_not_found", t.id, "'s9'")
    t = task("A")
    t.refuses(RejectTask(t.id, ""), "illegal_move", "Cannot reject task")
    t.refuses(RejectSubtask(t["A"].id, "No"), "illegal_move", "Cannot reject subtask", "is waiting to start")
    t = done()
    t.refuses(RejectSubtask(t["A"].id, "No"), "illegal_move", "Cannot reject task", "has already been approved")


def test_RJ2_triage_picks_what_to_redo_and_its_note_goes_along():
    t = reject(in_review("A", "B")).gives("task.rejected task.triage_opened")
    assert (t.due, t.state.final) == (["triage"], FinalCheck())
    t.refuses(RejectSubtask(t["A"].id, "No"), "triage_open", t.id)
    ticket = t.claim("triage")
    assert t.problems(
        SubmitTriage(ticket, ("s9",), "x" * 8001), "invalid_triage", "Cannot accept the triage result"
    ) == [
        "The note is too long: it has 8,001 characters, and the limit is 8,000.",
        f"`rework_subtask_ids` has unknown ids: 's9'. Choose from this task's subtasks: {', '.join(t.state.subtasks)}.",
    ]
    t.when(SubmitTriage(ticket, (t["B"].id,) * 2, "Cache it")).gives(f"task.rework_ordered {REDONE} session.closed")
    assert sources_and_texts(t["B"].feedback) == [("person", "Too slow"), ("triage", "Cache it"), LAST]
    assert (t.state.triage, t.state.auto_reworked, t.due) == (None, False, ["worker B"])


def test_RJ2_all_is_redone_if_triage_is_off_picks_nothing_or_fails():
    stories = [reject(in_review("A", "B", triage=False))]
    for ending in None, "finished", "failed":
        t = reject(in_review("A", "B"))
        ticket = t.claim("triage")
        stories.append(t.end(ticket, ending) if ending else t.given(SubmitTriage(ticket, (), " ")))
    for t in stories:
        assert (t.due, sources_and_texts(t["A"].feedback)) == (["worker A", "worker B"], [("person", "Too slow"), LAST])


def redone_because_of(t, title):
    why = (
        f"Your subtask runs again because it builds on {t[title].id} ({title}), which was sent back and has changed"
        " since. Adapt your subtask's work to that change, and keep what is still right."
    )
    return "engine", why


def test_RJ3_dependants_are_redone_and_an_approved_one_is_only_flagged():
    t = in_review("A", "B:A", "C:B", "D")
    t.do(ApproveSubtask(t["B"].id))
    assert t.do(RejectSubtask(t["A"].id, "Too slow")) == t["A"].id
    t.gives(f"task.rejected task.rework_ordered {REDONE} subtask.second_look_flagged {REDONE}")
    assert t.event("task.rework_ordered").subtasks == (t["A"].id, t["C"].id)
    assert (t.statuses, t["B"].second_look) == ({"A": "pending", "B": "done", "C": "pending", "D": "review"}, True)
    assert sources_and_texts(t["C"].feedback) == [("person", "Too slow"), redone_because_of(t, "A"), LAST]
    reject(t.deliver("A"), "A").gives(f"task.rework_ordered {REDONE}")
    assert (reject(t, "B")["B"].status, t["B"].second_look) == ("pending", False)


def test_RJ3_RJ4_sending_a_subtask_back_while_the_task_runs_stops_its_dependants_and_starts_no_round():
    t = task("A", "B:A", "C:B").deliver("A")
    running = t.claim("worker", "B")
    reject(t, "A").gives(f"task.rework_ordered {REDONE} work.revoked {REDONE}")
    assert [subtask.round for subtask in t.subtasks] == [2, 2, 1]
    assert (t.state.round, sources_and_texts(t["B"].feedback)) == (
        1,
        [("person", "Too slow"), redone_because_of(t, "A")],
    )
    t.end(running).gives(ENDS)


def test_RJ4_sending_back_stops_a_check_of_the_whole_and_lifts_a_block():
    for kind, t in ("check-tip", task("A").deliver("A")), ("final-check", in_review(final_check=True)):
        t.claim(kind)
        reject(t, "A").gives(f"work.revoked task.rework_ordered {REDONE}")
        assert t.state.final == FinalCheck()
    reject(task("A").block("A"), "A").gives(f"task.rework_ordered {REDONE} task.resumed")


def test_RJ5_the_users_comments_stand_in_every_later_round():
    t = reject(with_check("A").check_tip(), comment="First")
    t.claim("worker", "A")
    assert sources_and_texts(reject(t, "A", comment="Second")["A"].feedback) == [
        ("person", "First"),
        ("person", "Second"),
    ]
    t.end(t.world.claim(t.work("worker", "A")).ticket).deliver("A").check_tip(result("unit", "failed"))
    assert sources_and_texts(t["A"].feedback) == [("person", "First"), ("person", "Second"), UNIT_FAILED, LAST]
    comments = sources_and_texts(reject(t.review(), comment="Third")["A"].feedback)
    assert comments == [("person", "First"), ("person", "Second"), ("person", "Third"), LAST]


def test_RJ5_a_comment_names_the_subtasks_that_it_was_for_when_another_is_told_of_it():
    t = reject(in_review("A", "B:A", "C", "D"), "A", "D", comment="Undo")
    a, b, d = (t[title].id for title in "ABD")
    assert comments_for(t.world, t["A"]) == [Feedback("person", "Undo", (), 1)]
    assert comments_for(t.world, t["B"]) == [Feedback("person", "Undo", (a,), 1)]
    reject(t.review(), "C", comment="Rename")
    assert comments_for(t.world, t["C"]) == [
        Feedback("person", "Undo", (a, b, d), 1),
        Feedback("person", "Rename", (), 2),
    ]


def test_RJ5_comments_and_answers_of_every_kind_keep_the_order_in_which_they_were_given():
    t = task("A", "B").block("A")
    t.do(RetryBlocked(t.id, note="Blue"))
    t.end(t.claim("worker", "A"), "outage").do(RetryBlocked(t.id, note="Green"))
    reject(t.review(), "A", comment="Red")
    reject(t.review(), "B", comment="Blue")
    reject(t.review(), "A", comment="Red")
    comments = ["Blue", "Green", "Red", "Blue", "Red"]
    assert [comment.text for comment in comments_for(t.world, t["A"])] == comments
    assert [comment.text for comment in comments_for(t.world, t["B"])] == comments[1:]
    assert [comment.text for comment in comments_on_task(t.world, t.state)] == comments


def test_RJ5_rework_gets_the_last_verdicts_and_the_start_of_the_summary():
    t = task(planner=False, acceptance=("Sells", "Ships")).deliver("Shop", summary="x" * 2001, verdict="partial")
    last = reject(t, "Shop", comment="y" * 8000)["Shop"].feedback
    assert [item.text for item in last] == [
        "y" * 8000,
        f"The last evidence (a1: partial, a2: partial) said: {'x' * 2000}",
    ]


def test_T8_T11_RJ6_a_rejection_at_the_round_limit_is_held_until_the_limit_is_raised():
    t = reject(in_review("A", "B", max_rounds=1), "B").gives("task.rejection_held task.blocked")
    assert t.state.block == Block(
        "round_limit", "The task was rejected in round 1, which is its round limit.", "review"
    )
    assert (t.state.round, t.state.ever_rejected, t.task.commit) == (1, True, TIP)
    t.refuses(RetryBlocked(t.id), "round_limit", "its round limit of 1.")
    t.refuses(RejectSubtask(t["A"].id, "This too"), "illegal_move")
    t.when(RaiseMaxRounds(t.id, 1)).gives("")
    t.when(RaiseMaxRounds(t.id, 2)).gives(
        f"task.limits_changed task.resumed task.rejected task.rework_ordered {REDONE}"
    )
    assert (t.due, t.state.held, t.state.notes) == (["worker B"], None, ())
    assert sources_and_texts(t["B"].feedback) == [("person", "Too slow"), LAST]
    reject(t.review(), "A").do(RetryBlocked(t.id, max_rounds=3))
    assert (t.state.round, t.due) == (3, ["worker A"])


def test_T6_RJ6_the_user_can_approve_instead_of_raising_the_limit():
    t = reject(in_review(max_rounds=1))
    t.when(ApproveTask(t.id)).gives("task.resumed task.approved subtask.approved")
    assert (t.status, t.state.held, t.state.block) == ("done", None, None)


def test_RJ6_a_round_limit_cannot_be_set_below_the_round_or_on_a_finished_task():
    t = reject(in_review())
    for limit, problem in (
        (1, "The round limit must be at least 2, the round that the task is in."),
        (100, "The round limit must be from 1 to 99."),
    ):
        assert t.problems(RaiseMaxRounds(t.id, limit), "invalid_limit", f"Cannot change the limits of task {t.id}") == [
            problem
        ]
    assert t.when(RaiseMaxRounds(t.id, 2)).gives("task.limits_changed").state.max_rounds == 2
    t.review().approve().refuses(RaiseMaxRounds(t.id, 3), "illegal_move", t.id, "has already been approved")


def test_CH1_CF1_the_base_check_is_due_beside_the_planner_once_the_task_is_confirmed():
    t = task(base=LINTED)
    assert t.due == ["planner"]
    assert t.given(ConfirmPermission(t.id)).due == ["check-base", "planner"]
    assert t.check_base().due == ["planner"]


def test_T8_CH2_a_base_that_fails_calls_off_the_planner_and_a_retry_plans_again():
    t = task(base=LINTED, confirm=True)
    planner = t.claim("planner")
    t.check_base(result("lint", "failed")).gives("work.ended task.base_checked work.revoked task.blocked")
    assert (t.end(planner, "released").due, t.state.plan_misses) == ([], 0)
    assert t.given(RetryBlocked(t.id)).due == ["check-base", "planner"]
