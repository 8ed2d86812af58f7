"""A task's proof, with real git and real pytest."""

import sys

import pytest

import worksworn as ww
from tests.engine.agents import Agents, settle, while_running
from tests.support import commit, write
from worksworn.ports import Counts

TESTS = "from app import price\n\ndef test_one():\n    assert price(1) == 10\n"
MORE = "\ndef test_six():\n    assert price(6) == 48\n"
HONEST = {"app.py": "def price(n):\n    return n * (8 if n > 5 else 10)\n", "test_app.py": TESTS + MORE}
BENT = {"app.py": "def price(n):\n    return n * 8\n", "test_app.py": TESTS.replace("10", "8") + MORE}


class Shop:
    """A repository whose checks note each of their runs."""

    def __init__(self, folder, project):
        self.project, self.home, self.log, self.agents = project, folder / "home", folder / "runs", Agents()
        self.log.touch()

    def commit(self, *, keys="", test_keys="", before=":", files=()):
        tests = f"echo tests >> {self.log}; {before}; {sys.executable} -m pytest -q -p no:cacheprovider"
        checks = f"[checks]\ntests = {{ run = '{tests}'{test_keys} }}\nlint = 'echo lint >> {self.log}'\n"
        base = {"app.py": "def price(n):\n    return n * 10\n", "test_app.py": TESTS, ".gitignore": "__pycache__\n"}
        commit(self.project, {**base, "worksworn.toml": f"{keys}\n{checks}", **dict(files)})

    def open(self):
        return ww.open_engine(self.home, ww.Config(sandbox="off"), agents=self.agents)

    def add(self, engine, act):
        self.agents.acts["Discount"] = act
        options = {"acceptance": ("six cost 48",), "planner": False, "triage": False, "confirm": True}
        return engine.send(ww.CreateTask("Discount", workspace=str(self.project), **options)).id

    def review(self, act):
        with self.open() as engine:
            task_id = self.add(engine, act)
            settle(engine)
            assert (engine.task(task_id).status, engine.verify().problems) == ("review", ())
            return engine.task(task_id)

    def runs(self, check):
        return self.log.read_text().split().count(check)


@pytest.fixture
def shop(tmp_path, project):
    return Shop(tmp_path, project)


def citing(*tests, files=(), reason=""):
    async def act(session):
        write(session.directory, dict(files))
        verdicts = (ww.Verdict("a1", "pass", tests=tests),)
        looked = (ww.Verification("looked", "fine", True),)
        await session.tools["submit_evidence"].call(ww.Evidence("Done.", looked, verdicts, (), reason))

    return act


def codes(task):
    return [flag.code for flag in task.flags]


def test_honest_work_is_proven_by_name_and_each_named_test_is_confirmed(shop):
    shop.commit()
    shop.agents.acts["final-check"] = citing("test_one", "test_seven")
    task = shop.review(citing("test_app.py::test_six", files=HONEST))

    (check,) = task.proof.checks
    assert (codes(task), task.proof.commit, task.proof.base) == ([], task.commit, task.base_commit)
    assert check.new_tests.failing.names == check.added.names == ("test_app.py::test_six",)
    assert [(item.by, test.name, test.now, test.before) for item in task.proof.items for test in item.tests] == [
        ("worker", "test_app.py::test_six", "passed", "failed"),
        ("final-check", "test_one", "passed", "passed"),
        ("final-check", "test_seven", "not_found", "not_measured"),
    ]
    # The base and the merge, and then the two mixes and the repeat of the one that failed.
    assert (shop.runs("tests"), shop.runs("lint")) == (2 + 3, 2)


def test_a_bent_test_reaches_review_flagged_and_the_final_check_is_told(shop):
    shop.commit()
    task = shop.review(citing("test_one", "test_six", files=BENT, reason="Every item costs 8 now."))

    assert [test.expectation_changed for test in task.proof.items[0].tests] == [True, False]
    assert (codes(task), task.subtasks[0].attempt) == (["expectations_changed"], 1)
    assert "assert 8 == 10" in task.proof.checks[0].old_tests.failures[0].output
    assert [reason.text for reason in task.proof.reasons] == ["Every item costs 8 now."]
    prompt = shop.agents.of("final-check")[0].prompt
    assert all(text in prompt for text in ("test_app.py::test_one", "assert 8 == 10", "Every item costs 8 now."))


def test_a_change_to_code_alone_is_unproven_and_costs_no_run(shop):
    shop.commit()
    assert (codes(shop.review({"app.py": HONEST["app.py"]})), shop.runs("tests")) == (["unproven"], 2)


def test_a_run_that_exits_early_has_not_passed_and_does_not_land(shop):
    shop.commit()
    task = shop.review({"conftest.py": "import os\nos._exit(0)\n"})

    assert {"checks_failing", "tests_missing"} <= set(codes(task))
    assert "wrote no test report" in task.checks[0].output
    with shop.open() as engine:
        engine.send(ww.ApproveTask(task.id))
        assert engine.queue.finish(engine.send(ww.LandTask(task.id)).id).integrated_commit is None


@pytest.mark.parametrize(("keys", "test_keys"), [("proof = false", ""), ("", ", proof = false")])
def test_a_repository_or_a_check_can_opt_out(shop, keys, test_keys):
    shop.commit(keys=keys, test_keys=test_keys)
    task = shop.review({**BENT, ".github/workflows/ci.yml": "on: push\n"})

    assert (codes(task), shop.runs("tests"), task.proof.checks) == (["protected_path"], 2, ())
    assert "proof = " in task.proof.why_not


def test_both_mixes_are_set_up_with_a_dependency_that_the_work_adds(shop):
    project = "[project]\ndependencies = [{}]\n[tool.pytest.ini_options]\npythonpath = ['installed'{}]\n"
    setup = "mkdir -p installed; if grep -q rates pyproject.toml; then echo LOW = 8 > installed/rates.py; fi"
    shop.commit(keys=f"setup = ['{setup}']", files={"pyproject.toml": project.format("", "")})
    app = "from rates import LOW\n" + HONEST["app.py"].replace("8", "LOW")
    task = shop.review({**HONEST, "app.py": app, "pyproject.toml": project.format("'rates'", ", '.'")})

    assert (codes(task), task.proof.settings.names) == ([], ("pyproject.toml",))
    assert task.proof.checks[0].old_tests.outcome == "passed"


def test_a_runner_that_stops_during_the_proof_leaves_it_to_the_next_which_repeats_no_finished_run(shop):
    # The fourth run is the new tests on the old code.
    shop.commit(before=f"if [ $(grep -c tests {shop.log}) = 4 ]; then sleep 60; fi")
    with shop.open() as engine:
        task_id = shop.add(engine, HONEST)
        while_running(engine, lambda: shop.runs("tests") == 4)
        assert engine.task(task_id).proof is None
    with shop.open() as engine:
        settle(engine)
        assert engine.task(task_id).proof.checks[0].new_tests.failing.total == 1
    assert shop.runs("tests") == 4 + 2


def test_a_recheck_runs_again_what_failed_on_the_base_while_the_machine_had_trouble(shop):
    # A final check runs first on the work, and then on the base.
    shop.commit(test_keys=', when = "final"', before=f"if [ $(grep -c tests {shop.log}) = 2 ]; then exit 1; fi")
    task = shop.review(BENT)
    assert task.proof.checks[0].before is None
    with shop.open() as engine:
        engine.send(ww.GenerateTaskEvidence(task.id))
        settle(engine)
        (check,) = engine.task(task.id).proof.checks
    assert (check.before, check.old_tests.failing.names) == (Counts(passed=1), ("test_app.py::test_one",))


def test_a_final_check_and_a_recheck_keep_to_the_cost(shop):
    shop.commit(test_keys=', when = "final"')
    task = shop.review(BENT)
    assert ([flag.code for flag in task.flags], shop.runs("tests")) == (["expectations_changed"], 5)
    with shop.open() as engine:
        engine.send(ww.GenerateTaskEvidence(task.id))
        settle(engine)
        assert ([flag.code for flag in engine.task(task.id).flags], shop.runs("tests")) == (["expectations_changed"], 9)


def test_a_follow_up_is_measured_against_its_parents_work(shop):
    shop.commit()
    parent = shop.review(BENT)
    shop.agents.acts["More"] = {"notes.md": "More.\n"}
    with shop.open() as engine:
        engine.send(ww.ApproveTask(parent.id))
        options = {"acceptance": ("noted",), "planner": False, "triage": False, "confirm": True}
        task_id = engine.send(ww.CreateTask("More", workspace=str(shop.project), parents=(parent.id,), **options)).id
        settle(engine)
        task = engine.task(task_id)
    assert (task.status, task.proof.base, task.flags) == ("review", parent.commit, ())
