"""What the final check can read of the change, and that a broken base costs no planner."""

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, settle, step
from tests.support import commit
from worksworn.engine.read.diffs_and_artifacts import DIFF_PAGE


def judged(engine, create, agents, files, look):
    """Call ``look`` with the final check's read_diff tool, and return its result."""
    seen = []

    async def final_check(session):
        seen.append(await look(session.tools["read_diff"].call))
        await hand_in(session)

    agents.acts = {"one": files, "final-check": final_check}
    task = create(engine, step("one"))
    settle(engine)
    assert engine.task(task).status == "review", engine.task(task).blocked_reason
    return task, seen[0]


def test_the_final_check_is_told_the_changed_files_and_reads_their_diff(engine, create, agents):
    async def look(read):
        return [await read(given) for given in ({}, {"paths": ["src"]}, {"paths": ["./README.md"]})]

    task, (whole, folder, file) = judged(engine, create, agents, {"README.md": "New\n", "src/a.py": "a = 1\n"}, look)

    prompt = agents.of("final-check")[0].prompt
    assert "- README.md (modified, +1 -1)\n- src/a.py (added, +1 -0)\n" in prompt
    assert engine.task(task).base_commit in prompt
    assert whole == {"diff": engine.diff(task)}
    assert [("+a = 1" in part["diff"], "+New" in part["diff"]) for part in (folder, file)] == [
        (True, False),
        (False, True),
    ]


def test_a_long_diff_comes_in_pages_that_add_up_to_it(engine, create, agents):
    async def look(read):
        pages = [await read({})]
        while "next_offset" in pages[-1]:
            pages.append(await read({"offset": pages[-1]["next_offset"]}))
        return [page["diff"] for page in pages]

    task, pages = judged(engine, create, agents, {"lines": "line\n" * 9000, "wide": "x" * 30_000}, look)

    assert "".join(pages) == engine.diff(task)
    assert (max(map(len, pages)), pages[0].endswith("+line\n")) == (DIFF_PAGE, True)


def test_a_path_or_an_offset_outside_the_diff_is_refused(engine, create, agents):
    async def look(read):
        codes = []
        for given in {"paths": ["README.md"]}, {"paths": ["../a"]}, {"offset": -1}, {"offset": 10_000}:
            with pytest.raises(ww.Refused) as refusal:
                await read(given)
            codes.append(refusal.value.code)
        return codes

    assert judged(engine, create, agents, {"a": "a"}, look)[1] == ["invalid_paths"] * 2 + ["invalid_arguments"] * 2


def test_without_git_the_final_check_has_no_diff_tool(engine, create, agents):
    create(engine, step("one"), git=False)
    settle(engine)

    assert "read_diff" not in agents.of("final-check")[0].tools


def test_no_planner_starts_on_a_base_that_fails_its_checks(engine, create, agents, project):
    commit(project, {"worksworn.toml": '[checks]\ntests = "test -e fixed"\n'})
    task = create(engine)
    settle(engine)
    assert (engine.task(task).blocked_code, agents.sessions) == ("base_failing", [])

    commit(project, {"fixed": ""})
    engine.send(ww.RetryBlocked(task))
    settle(engine)

    assert engine.task(task).status == "review"


def test_a_runner_that_cannot_check_the_base_still_plans(engine, create):
    task = create(engine, checks=("true",))
    settle(engine, kinds=["planner"])

    assert len(engine.task(task).subtasks) == 2


def test_a_folder_with_more_files_than_the_prompt_lists_can_be_read(engine, create, agents):
    async def look(read):
        return await read({"paths": ["src"], "offset": 10_000})

    assert "b/src/204\n" in judged(engine, create, agents, {f"src/{n:03}": "" for n in range(205)}, look)[1]["diff"]
