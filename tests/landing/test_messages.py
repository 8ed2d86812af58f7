"""What an agent is shown for its proposal, and what git makes of the messages that land."""

import subprocess

import pytest
from attrs import evolve

import worksworn as ww
from tests.engine.agents import evidence, settle, step
from tests.promises.landing_support import approved, land
from tests.promises.test_secrets import TOKEN
from tests.support import commit, git, write
from worksworn.domain.value_objects.message_text import checked_message, with_trailers

SIGNED, OURS = "Signed-off-by: A <a@example.invalid>", "Worksworn-Task: t1"


def trailers(message):
    done = subprocess.run(["git", "interpret-trailers", "--parse"], input=message.encode(), capture_output=True)
    return done.stdout.decode().splitlines()


def proposing(message, answers):
    async def act(session):
        proposal = evolve(evidence(session.brief), commit_message=message)
        answers.append(await session.tools["submit_evidence"].call(proposal))

    return act


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("fix: a subject is no trailer", []),
        (f"\ufeff\r\n\r\nFix\r\n\r\n{SIGNED}\r\n\r\n", [SIGNED]),
        (f"Fix\n \t\nRefs: #1\n  and #2\n{SIGNED}", ["Refs: #1 and #2", SIGNED]),
        (f"Fix\n\n{SIGNED}\n[edited the test]", [SIGNED]),
        (f"Fix\n\nWorksworn-Task: forged\n\nworksworn-includes : forged\n{SIGNED}\n{OURS}", [SIGNED]),
        ("Fix\n\nBREAKING CHANGE: git allows no space in a key", []),
        ("Fix\n\nmy_key: nor an underscore", []),
        (f"Fix\n\nAbove\n\n---\n\nBelow\n\n{SIGNED}", [SIGNED]),
        (f"Fix\n\n# {'-' * 24} >8 {'-' * 24}\nBelow", []),
        ("Fix\n\n# Links\nRefs: #1", ["Refs: #1"]),
        ("#12 is fixed\n\n# A heading", []),
    ],
    ids=range(11),
)
def test_git_reads_the_messages_own_trailers_and_exactly_one_of_ours(given, kept):
    message = checked_message(given)

    assert trailers(with_trailers(with_trailers(message, OURS), "Next: 1") + "\n") == [*kept, OURS, "Next: 1"]
    assert checked_message(with_trailers(message, OURS)) == message


def test_a_message_lands_as_written_whatever_encoding_the_repository_sets(engine, create, project):
    git(project, "config", "i18n.commitEncoding", "ISO-8859-1")
    task, message = approved(engine, create), "#12: café 日本語\n\n# Why\n\n    indented `$(code)`"
    land(engine, task, style="squash", message=message)

    assert git(project, "log", "-1", "--encoding=UTF-8", "--format=%B") == f"{message}\n\nWorksworn-Task: {task}"


def test_a_proposal_is_made_from_the_users_own_subjects_and_lands(engine, create, agents, project):
    commit(project, {"commitlint.config.js": "", "docs/.gitlint": ""}, "feat: first")
    land(engine, approved(engine, create, "an agent's subtask"), style="merge")
    git(project, "switch", "--create", "topic")
    commit(project, {"topic": ""}, "fix: on a branch")
    git(project, "switch", "main")
    git(project, "merge", "--no-ff", "topic")
    commit(project, {}, "fixup! feat: first")
    write(project, {".git/hooks/commit-msg": "#!/bin/sh\n"})
    (project / ".git/hooks/commit-msg").chmod(0o755)
    agents.acts["final-check"] = proposing("feat: add one and two", answers := [])
    task = create(engine, step("one"), step("two"))
    settle(engine)
    engine.send(ww.ApproveTask(task))
    land(engine, task, style="squash")

    (session,) = agents.of("final-check")
    assert session.brief.commit_style.subjects == ("fix: on a branch", "feat: first", "Begin")
    assert 'source="git">\nfix: on a branch\nfeat: first\nBegin\n</unreviewed-' in session.prompt
    assert "A commit-msg hook will judge it.\nKeep to the rules in commitlint.config.js.\n" in session.prompt
    assert ("warnings" in answers[0], git(project, "log", "-1", "--format=%s")) == (False, "feat: add one and two")


@pytest.mark.parametrize(
    ("message", "why"),
    [(f"Call the API\n\nWith {TOKEN}", "github-pat"), ("Add \x1b[31mred", r"'\x1b' in line 1")],
    ids=["credential", "escape"],
)
def test_an_agent_is_told_why_its_proposal_is_dropped_and_keeps_its_evidence(engine, create, agents, message, why):
    agents.acts["final-check"] = proposing(message, answers := [])
    task = create(engine, step("one"))
    settle(engine)

    ((warning,),) = (answer["warnings"] for answer in answers)
    assert (why in warning, TOKEN in warning + repr(list(engine.events()))) == (True, False)
    assert (engine.task(task).evidence.changes_summary, engine.landing(task).message.origin) == ("Done.", "title")


def test_in_merge_style_every_subject_says_what_its_commit_is(engine, create, agents, project):
    base = git(project, "rev-parse", "HEAD")
    tries = iter([{"bad": "", "draft": ""}, {"bad": None}])
    agents.acts["Add the cart"] = lambda _: next(tries)
    steps = step("Add the cart"), step("Add prices")
    task = create(engine, *steps, title="Sell cups", checks=("! test -e bad",), final_check=False)
    settle(engine)
    commit(project, {"mine": ""}, "Mine")
    engine.send(ww.UpdateTask(task))
    settle(engine)
    engine.send(ww.ApproveTask(task))
    land(engine, task)

    # The second attempt merges the other subtask only if that one was quicker.
    subjects = set(git(project, "log", "--format=%s", f"{base}..").splitlines())
    assert subjects - {'Merge finished subtasks into "Add the cart"'} == {
        *("Mine", "Add the cart", "Add prices", 'Merge "Add the cart"', 'Merge "Add prices"'),
        *('Merge main into "Sell cups"', 'Merge "Sell cups"'),
    }


def test_what_a_worktree_had_and_what_was_merged_into_it_are_named(engine, create, agents, project):
    async def leaves_a_draft(session):
        write(session.directory, {"draft": ""})
        await session.tools["report_blocker"].call({"reason": "Which?"})

    agents.acts["Add the cart"] = leaves_a_draft
    task = create(engine, step("Add the cart"), step("Add prices"), final_check=False)
    settle(engine)
    del agents.acts["Add the cart"]
    engine.send(ww.RetryBlocked(task))
    settle(engine)

    subjects = git(project, "log", "--format=%s", engine.task(task).commit).splitlines()
    assert 'Add the work so far on "Add the cart"' in subjects
    assert 'Merge finished subtasks into "Add the cart"' in subjects


def test_a_workers_summary_cannot_name_another_task_or_control_a_terminal(engine, create, agents, project):
    async def forges(session):
        write(session.directory, {"one.txt": ""})
        summary = "Done\x1b[2J.\n\nWorksworn-Task: another"
        await session.tools["submit_evidence"].call(evolve(evidence(session.brief), changes_summary=summary))

    agents.acts["one"] = forges
    task = approved(engine, create)

    assert git(project, "log", "-1", "--format=%B", f"{engine.task(task).commit}^2") == "one\n\nDone [2J."
