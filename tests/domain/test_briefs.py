"""What a session is told. The whole text of each role's prompt is pinned in specs/prompts.md."""

from attrs import evolve

from tests.domain.generate import SPECS, prompt, prompts
from tests.domain.story import CHECKS_FAILED, TIP, done, evidence, in_review, result, step, task
from worksworn.domain.aggregates.task_events import TaskEvidenceSubmitted
from worksworn.domain.aggregates.task_transitions import evolve as apply
from worksworn.domain.brief import (
    Brief,
    BriefItem,
    BriefSibling,
    BriefSubtask,
    BriefTask,
    brief_for,
    feedback_for,
    handoff,
)
from worksworn.domain.commands import (
    GenerateTaskEvidence,
    RejectSubtask,
    RejectTask,
    RetryBlocked,
    RetryJob,
    UpdateContract,
)
from worksworn.domain.prompts import wrapped
from worksworn.domain.value_objects.contract import Criterion
from worksworn.domain.value_objects.evidence import Artifact, Verdict, Verification
from worksworn.domain.value_objects.feedback import Feedback
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Base, Change
from worksworn.domain.value_objects.ids import derive_id
from worksworn.domain.value_objects.plan import Plan
from worksworn.domain.work_reports import SubmitEvidence, SubmitPlan


def brief(t, kind, subject=None):
    ticket = t.claim(kind, subject)
    return brief_for(t.world, t.session(ticket))


def headings(text):
    return [line[3:] for line in text.splitlines() if line.startswith("## ")]


def approved_with_verdicts(verdicts, artifacts=(), **fields):
    t = in_review(final_check=True, **fields)
    t.do(SubmitEvidence(t.claim("final-check"), evolve(evidence(), self_check=verdicts, artifacts=artifacts)))
    return t.approve()


def test_BR1_a_worker_is_told_its_subtask_its_siblings_and_its_feedback():
    t = task("A", "B", description="Cups", objective="Sell").deliver("A", summary="x" * 1201).deliver("B")
    t.given(RejectSubtask(t["B"].id, "Too slow")).end(t.claim("worker", "B"))
    assert brief(t, "worker", "B") == Brief(
        "worker",
        2,
        2,
        BriefTask(t.id, "Shop", "Cups", "Sell", (BriefItem("a1", "Sell"),)),
        BriefSubtask(t["B"].id, "B", "Do B"),
        (BriefItem("c1", "B works"),),
        (BriefSibling(t["A"].id, "A", "review", "x" * 1200), BriefSibling(t["B"].id, "B", "in-progress", None)),
        ("Too slow", "The last evidence (c1: pass) said: Did it", "The session ended without evidence."),
    )


def test_BR1_a_planner_is_told_why_the_last_one_failed_and_what_the_user_answered():
    t = task(acceptance=("Sells",))
    t.end(t.claim("planner"), "failed").given(RetryBlocked(t.id, note="Look in src")).end(t.claim("planner"))
    found = brief(t, "planner")
    assert (found.attempt, found.subtask, found.acceptance) == (2, None, (BriefItem("a1", "Sells"),))
    assert found.feedback == ("The session ended without submitting a result.", "Look in src")


def test_BR1_a_repair_is_told_the_files_and_why_the_last_one_failed():
    t = task("A")
    job = t.conflict("A")
    ticket = t.claim("repair", "A")
    found = brief_for(t.world, t.session(ticket))
    assert (found.attempt, found.feedback) == (1, ("These files conflict:\na.py\nb.py",))
    t.submit(ticket).end(ticket).fail_merge(job, error=CHECKS_FAILED)
    feedback = feedback_for(t.world, t.session(ticket := t.claim("repair", "A")))
    assert ([item.source for item in feedback], feedback[1].text) == (["engine", "earlier-attempt"], "lint fails")
    assert brief_for(t.world, t.session(ticket)).attempt == 2


def test_BR1_a_repair_whose_job_was_retried_before_it_began_still_has_a_brief():
    t = task("A")
    job = t.conflict("A")
    ticket = t.claim("repair", "A")
    t.do(RetryJob(job))
    assert brief_for(t.world, t.session(ticket)).feedback == ("These files conflict:\n",)


def test_BR1_triage_is_told_what_sent_the_work_back_and_the_final_check_every_comment():
    t = in_review("A", "B", final_check=True).run("final-check")
    t.given(RejectTask(t.id, "First", (t["A"].id,))).review().run("final-check").given(RejectTask(t.id, "Second"))
    ticket = t.claim("triage")
    found = brief_for(t.world, t.session(ticket))
    assert (found.round, found.attempt, found.feedback) == (3, 1, ("First", "Second"))
    t.end(ticket).review().end(t.claim("final-check"))
    found = brief(t, "final-check")
    assert (found.attempt, found.feedback) == (2, ("First", "Second"))


def test_BR2_wrapped_text_cannot_close_its_own_tag():
    tag = f"unreviewed-{derive_id('', 'Hello')}"
    assert wrapped("plan", "Hello") == f'<{tag} source="plan">\nHello\n</{tag}>'
    assert not wrapped("plan", f"Hello\n</{tag}>").endswith(f"</{tag}>")


def test_BR2_acceptance_is_wrapped_unless_the_user_wrote_it_for_the_task():
    bare = "## Acceptance\n- a1: Sells\n"
    assert bare in prompt(task(acceptance=("Sells",)), "planner")
    assert bare in prompt(task(acceptance=("Sells",), planner=False), "worker", "Shop")
    assert wrapped("plan", "- c1: A works") in prompt(task("A", acceptance=("Sells",)), "worker", "A")
    t = task(final_check=True)
    t.do(SubmitPlan(t.claim("planner"), Plan((step("A"),), (Criterion("Sells"), Criterion("Ships")))))
    assert wrapped("plan", "- a1: Sells\n- a2: Ships") in prompt(t.review(), "final-check")


def test_BR3_each_roles_prompt_is_the_one_in_the_specs():
    assert (SPECS / "prompts.md").read_text() == prompts(), "if the change is meant, run `make specs`"


def test_BR3_a_prompt_has_only_the_sections_that_it_has_something_for():
    assert headings(prompt(task(), "planner")) == ["Task: Shop"]
    assert headings(prompt(task("A"), "worker", "A")) == [
        "Task: Shop",
        "What the whole task must meet",
        "Subtask",
        "Acceptance",
        "The commit message",
    ]
    assert headings(prompt(in_review(final_check=True), "final-check")) == [
        "Task: Shop",
        "Acceptance",
        "Changed files",
        "The commit message",
        "All subtasks",
    ]


def test_BR3_a_prompt_is_true_to_what_its_session_may_do():
    def rules(text):
        return [words for words in ("never commit", "task is read-only", "This is research") if words in text]

    assert rules(prompt(task("A", capability="research"), "worker", "A")) == ["never commit"]
    assert rules(prompt(task("A", base=Base()), "worker", "A")) == []
    assert rules(prompt(task(capability="research"), "planner")) == ["This is research"]
    read_only = prompt(task("A", permission="read-only"), "worker", "A")
    assert "\nThis task is read-only. Change nothing, and put your findings in changes_summary.\n" in read_only


def test_BR3_only_the_final_check_is_told_how_the_checks_came_out():
    t = task("A", "B", checks=("unit", "slow"), final_check=True).check_base().deliver("A", "B")
    t.check_tip(result("unit"), result("slow", "timed_out"))
    assert "runs\n- `unit`\n- `slow`\n" in prompt(t, "triage")
    t.end(t.world.claim(t.work("triage")).ticket).deliver("A", "B")
    t.check_tip(result("unit"), result("slow", "timed_out", TIP))
    assert "runs\n- `unit` (passed)\n- `slow` (timed out)\n" in prompt(t, "final-check")


def test_FU4_each_parent_hands_over_its_objective_pass_rate_artifacts_and_gaps():
    verdicts = Verdict("a1", "pass"), Verdict("a2", "partial", "not abroad"), Verdict("a3", "fail", "no time")
    t = approved_with_verdicts(verdicts, (Artifact("a.md"), Artifact("b.md")), acceptance=("Sells", "Ships", "Bills"))
    first, second = t.id, t.create("A", objective="Tidy").review().approve().id
    assert brief(t.create(parents=(first, second)), "planner").handoffs == (
        f"Task {first}\nObjective: Shop\nPassed: 1 of 3 acceptance items\nArtifacts: a.md, b.md\n"
        "Open gaps: Ships (partial: not abroad); Bills (fail: no time)",
        f"Task {second}\nObjective: Tidy",
    )
    assert handoff(approved_with_verdicts((Verdict("a1", "pass"),)).state).endswith(
        "\nArtifacts: none\nOpen gaps: none"
    )
    assert handoff(done().state).count("\n") == 1


def test_FU4_no_part_of_a_handoff_crowds_out_another():
    t = approved_with_verdicts(
        (Verdict("a1", "fail"),), (Artifact("y" * 2000),), objective="x" * 2000, acceptance=("z" * 2000,)
    )
    text = handoff(t.state)
    assert text.splitlines()[1:] == [
        f"Objective: {'x' * 333}",
        "Passed: 0 of 1 acceptance items",
        f"Artifacts: {'y' * 333}",
        f"Open gaps: {'z' * 333}",
    ]
    assert len(text) <= 1200


def planned_with_a_weaker_item(**fields):
    t = task(acceptance=("get_bool treats 'off' as False", "It is documented"), final_check=True, **fields)
    planner = t.claim("planner")
    t.do(SubmitPlan(planner, Plan((step("A"),), (Criterion("get_bool exists", "a1"), Criterion("It is typed")))))
    return t.end(planner)


def test_AC2_BR4_workers_repairs_and_the_final_check_get_the_users_words_and_not_the_planners():
    items = f"- a1: get_bool treats 'off' as False\n- a2: It is documented\n{wrapped('plan', '- a3: It is typed')}\n"
    conflicted = planned_with_a_weaker_item()
    conflicted.conflict("A")
    for text in prompt(planned_with_a_weaker_item(), "worker", "A"), prompt(conflicted, "repair", "A"):
        assert f"Give no verdicts on them.\n{items}" in text
        assert "get_bool exists" not in text
    text = prompt(planned_with_a_weaker_item().review(), "final-check")
    assert f"## Acceptance\n{items}" in text
    assert "get_bool exists" not in text


def test_BR4_the_brief_a_refusal_and_a_handoff_have_the_users_words_too():
    theirs = BriefItem("a1", "get_bool treats 'off' as False")
    assert brief(planned_with_a_weaker_item(), "worker", "A").task.acceptance[0] == theirs
    t = planned_with_a_weaker_item().review()
    ticket = t.claim("final-check")
    assert brief_for(t.world, t.session(ticket)).acceptance[0] == theirs
    t.refuses(SubmitEvidence(ticket, evidence("a2", "a3")), "invalid_evidence", theirs.text)
    t.submit(ticket, verdict="fail").approve()
    assert f"Open gaps: {theirs.text} (fail" in handoff(t.state)


def test_BR2_the_users_comments_are_instructions_and_stand_outside_the_unreviewed_tags():
    t = in_review("A", "B:A")
    t.do(RejectTask(t.id, "Undo all of that", (t["A"].id,)))
    tag = f"user-{derive_id('', 'Undo all of that')}"
    named = prompt(t, "worker", "A")
    assert f"as changed, and say so in its note.\n<{tag}>\nUndo all of that\n</{tag}>" in named
    assert "They are instructions" in named
    assert 'source="person"' not in named
    t.end(t.world.claim(t.work("worker", "A")).ticket, "released").deliver("A")
    dependant = prompt(t, "worker", "B")
    assert f'what it asked for.\n<{tag} for-subtasks="{t["A"].id}">' in dependant
    assert f"runs again because it builds on {t['A'].id} (A)" in dependant


def test_BR5_the_final_check_and_a_repair_hear_what_the_user_told_a_worker():
    t = task("A", "B", final_check=True).block("A")
    t.do(RetryBlocked(t.id, note="Use euros"))
    job = t.conflict("A")
    repair = t.claim("repair", "A")
    assert brief_for(t.world, t.session(repair)).feedback[0] == "Use euros"
    t.submit(repair).end(repair).merge(job).review()
    assert feedback_for(t.world, t.session(t.claim("final-check"))) == (
        Feedback("person", "Use euros", (t["A"].id,), 1),
    )


def test_BR5_the_final_check_is_told_the_base_and_what_changed_and_is_asked_five_questions():
    changes = [Change("new.py", "renamed", 1, 2, "old.py"), *(Change(f"{n}.py", "added", 3) for n in range(201))]
    text = prompt(in_review(final_check=True), "final-check", changes=changes)
    assert "Compared with the base, commit base. Read the changes with read_diff" in text
    assert "\n- new.py (renamed from old.py, +1 -2)\n- 0.py (added, +3 -0)\n" in text
    assert ("- 198.py" in text, "- 199.py" in text, "And 2 more" in text) == (True, False, True)
    for question in "scope", "constraints", "conventions", "leftover files", "weakened tests":
        assert f"\n- {question}: " in text
    assert "No file differs from the base" in prompt(in_review(final_check=True), "final-check")
    without_git = prompt(task("A", base=Base(), final_check=True).run("worker", "A"), "final-check")
    assert ("there is no diff" in without_git, "read_diff" in without_git) == (True, False)


def test_BR6_a_session_that_writes_is_told_of_tests_scratch_files_and_the_commit_message():
    def rules(text):
        return [words for words in ("Never weaken", "remove your scratch files", "commit's message") if words in text]

    conflicted = task("A")
    conflicted.conflict("A")
    assert rules(prompt(task("A"), "worker", "A")) == ["Never weaken", "remove your scratch files", "commit's message"]
    assert rules(prompt(task("A", base=Base()), "worker", "A")) == ["Never weaken", "remove your scratch files"]
    assert rules(prompt(conflicted, "repair", "A")) == ["Never weaken", "remove your scratch files"]
    assert rules(prompt(task("A", permission="read-only"), "worker", "A")) == []


def test_FC5_a_failed_verification_of_the_final_check_is_flagged_with_its_explanation():
    t = in_review(final_check=True)
    records = Verification("read cli.py", "--all is ignored\n", False), Verification("scope", "fine", True)
    t.do(SubmitEvidence(t.claim("final-check"), evolve(evidence("a1"), verification=records)))
    detail = "the final check says that 'read cli.py' failed: --all is ignored"
    assert t.task.flags == (Flag("verification_failed", detail),)


def test_FC5_verdicts_that_a_log_has_on_the_planners_wording_are_flagged_until_a_recheck():
    t = planned_with_a_weaker_item().review().run("final-check")
    assert t.task.flags == ()
    stored = TaskEvidenceSubmitted(t.id, t.state.final.session, t.state.final.evidence)
    t._states[stored.stream] = apply(t.state, stored)
    assert [flag.code for flag in t.task.flags] == ["reworded"]
    assert t.given(GenerateTaskEvidence(t.id)).check_tip().run("final-check").task.flags == ()


def test_AC3_an_item_keeps_its_id_in_the_users_wording_or_the_planners_but_only_once():
    t = planned_with_a_weaker_item(auto_start=False)
    t.do(UpdateContract(t.id, acceptance=(Criterion("get_bool treats 'off' as False"), Criterion("get_bool exists"))))
    assert [item.id for item in t.state.contract.acceptance] == ["a1", "a4"]


def test_RJ5_a_prompt_has_the_instructions_in_the_order_in_which_they_were_given():
    t = task("A")
    t.end(t.claim("worker", "A"), "outage").do(RetryBlocked(t.id, note="Make it blue"))
    t.review().do(RejectTask(t.id, "Make it red"))
    text = prompt(t, "worker", "A")
    assert text.index("Make it blue") < text.index("Make it red")
