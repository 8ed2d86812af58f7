"""Real machines with no shared disk, on a real PostgreSQL and a real Temporal."""

import json
import signal
import sys
from itertools import accumulate

import pytest

import worksworn as ww
from tests.cluster.fleet import Fleet
from tests.engine.agents import step
from tests.support import ROOT, commit, eventually, files_at, git
from worksworn.doctor import diagnose

pytestmark = pytest.mark.full

WORK = {"one": "sleep 1; echo 1 > one", "two": "cp one two"}


def add(engine, fleet, *steps, **options):
    command = ww.CreateTask("Count", workspace=fleet.machines[0].folder, subtasks=steps, confirm=True, **options)
    return engine.send(command).id


def refs(repo):
    return git(repo, "for-each-ref", "--format=%(refname)").split()


@pytest.mark.timeout(600)
def test_three_machines_finish_twenty_tasks_through_a_kill_a_freeze_and_restarts(tmp_path, postgres, url, temporal):
    options = "--temporal", temporal.start().address, "--slots", 3
    with Fleet(tmp_path, url, WORK, "max_sessions = 6\nlease_s = 6\nmax_attempts = 3") as fleet:
        # Only the primary machine has this commit, so the others must get it through the exchange.
        commit(fleet.machines[0].folder, {"unpushed": ""})
        engine = fleet.machines[0].engine()
        tasks = [add(engine, fleet, step("one"), step("two", "one"), checks=("test -e unpushed",)) for _ in range(20)]
        for number in range(3):
            fleet.start(number, *options)

        def events(kind):
            return [event for event in engine.events() if event.type == kind]

        def once_busy(number, merged):
            """Wait until that many subtasks have merged, and this machine is running a session."""
            busy = (fleet.machines[number].home / "agents").glob
            eventually(lambda: len(events("job.succeeded")) >= merged and any(busy("*/brief.json")), 200)

        once_busy(1, 0)
        fleet.runners[1].kill()
        fleet.start(1, *options)
        once_busy(2, 4)
        fleet.runners[2].send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: any("stopped responding" in event.data["detail"] for event in events("work.ended")), 100)
        finally:
            fleet.runners[2].send_signal(signal.SIGCONT)
        eventually(lambda: len(events("job.succeeded")) >= 14, 200)
        postgres.restart(crash=True)
        eventually(lambda: len(events("job.succeeded")) >= 22, 200)
        temporal.stop(wipe=True)
        temporal.start()
        eventually(lambda: not engine.board(status="in-progress").columns[1].total, 300)

        views = [engine.task(task) for task in tasks]
        assert [(view.status, view.blocked_reason) for view in views] == [("review", None)] * 20, fleet.output()
        home = fleet.machines[0].folder
        for view in views:
            merges = git(home, "log", "--first-parent", "--reverse", "--format=%s", f"main..{view.integration_branch}")
            assert merges.splitlines() == ["Merge one", "Merge two"]
            assert files_at(home, view.commit)["two"] == "1"
        turns = [{"slots.taken": 1, "slots.freed": -1}.get(event.type, 0) for event in engine.events()]
        assert max(accumulate(turns)) == 6
        claims = [event.data for event in events("work.claimed")]
        owners = {
            k: {c["owner"]["name"] for c in claims if c["ticket"]["work"]["kind"] == k} for k in ("worker", "merge")
        }
        assert (len(owners["worker"]), len(owners["merge"])) == (3, 1)
        assert fleet.board("verify")["problems"] == []
        eventually(lambda: not any(any((machine.home / "worktrees").iterdir()) for machine in fleet.machines))
        assert [runner.poll() for runner in fleet.runners.values()] == [None] * 3
        assert "Traceback" not in fleet.output()
        assert all(ref.startswith("refs/worksworn/") for ref in refs(fleet.exchange))
        assert refs(fleet.origin) == ["refs/heads/main"]
        engine.close()


def test_a_board_with_no_clone_allows_reads_cancels_and_lands_what_a_secondary_runs(tmp_path, url, temporal):
    asking = {"toolCallId": "1", "kind": "execute", "title": "Push", "rawInput": {"command": "git push"}}
    turn = [["say", "Over here."], ["ask", asking], ["say", "Thank you."], ["hang"]]
    command = [sys.executable, str(ROOT / "tests/agents/small_acp_agent.py"), json.dumps({"turns": [turn]})]
    asker = f'default_agent = "scripted"\n[agents.asker]\nkind = "acp"\ncommand = {json.dumps(command)}'
    with Fleet(tmp_path, url, WORK, asker, size=2) as fleet, fleet.machines[0].engine() as engine:
        board, task = fleet.board, add(engine, fleet, step("one"), agent="asker")
        fleet.start(1, "--temporal", temporal.address)
        eventually(lambda: f"Temporal at {temporal.address} cannot be reached (Connection refused)." in fleet.output())
        temporal.start()

        (item,) = eventually(engine.inbox)
        board("allow", item.id)
        eventually(lambda: "Thank you." in board("transcript", item.session_id)["text"])
        board("cancel", task, "--yes")
        eventually(lambda: engine.session(item.session_id).ending == "released")
        assert "Over here." not in json.dumps(board("log"))

        # The secondary machine does all that it may, and the lane waits for the primary.
        task = add(engine, fleet, step("one"), final_check=False)
        eventually(lambda: [job.state for job in engine.queue.list().jobs] == ["queued"])
        fleet.start(0)
        eventually(lambda: engine.task(task).status == "review")
        assert "+1" in fleet.machines[1].text("diff", task)
        assert "another machine's" in board.refused("repo_unreachable", "diff", task)
        found = {finding["name"]: finding for finding in fleet.machines[1]("doctor")["findings"]}
        assert found["log"]["detail"].startswith("postgresql://127.0.0.1:")
        assert [found[f"{name} of project"]["level"] for name in ("exchange", "home")] == ["ok", "ok"]

        assert board("approve", task, "--land")["landed_commit"] == git(fleet.machines[0].folder, "rev-parse", "main")
        assert not (fleet.machines[1].folder / "one").exists()
        fleet.machines[1].refused("not_home", "worktree", "create", "by hand")


def test_a_second_attempt_on_another_worker_finds_what_the_first_handed_in(tmp_path, url):
    script = {"one": "if [ $ATTEMPT = 1 ]; then touch broken kept; else rm broken; fi"}
    with Fleet(tmp_path, url, script, "lease_s = 4", size=2) as fleet, fleet.machines[0].engine() as engine:
        task = add(engine, fleet, step("one"), checks=("test ! -e broken",), final_check=False)
        fleet.start(1)
        eventually(lambda: engine.queue.list().jobs)
        fleet.runners[1].terminate()
        fleet.runners[1].wait()

        view = fleet.machines[0]("work", task, "--until-idle")

        assert sorted(files_at(fleet.machines[0].folder, view["commit"])) == ["README.md", "kept"]
        fleet.start(1)
        eventually(lambda: not any((fleet.machines[1].home / "worktrees").iterdir()))


def test_an_exchange_that_is_out_of_reach_is_named_and_nothing_is_created(tmp_path, url):
    with Fleet(tmp_path, url, {}, size=1) as fleet:
        fleet.exchange.rename(tmp_path / "moved")

        assert "exchange of project" in fleet.machines[0].refused("exchange_failed", "add", "Count")
        assert fleet.board("log") == {"events": []}


def test_doctor_finds_an_exchange_out_of_reach_and_a_primary_that_is_missing_or_doubled(tmp_path, url):
    def levels():
        config = ww.load_config(home.home / "config.toml")
        found = {finding.name: finding.level for finding in diagnose(home.home, config, tmp_path)}
        return found["exchange of project"], found["home of project"]

    with Fleet(tmp_path, url, {}, size=2) as fleet:
        home, secondary = fleet.machines
        assert (levels(), refs(fleet.exchange)) == (("ok", "note"), [])
        config = secondary.home / "config.toml"
        config.write_text(config.read_text().replace("home = false", "home = true"))
        fleet.exchange.rename(tmp_path / "moved")
        fleet.start(0)
        fleet.start(1)

        eventually(lambda: levels() == ("problem", "problem"))
