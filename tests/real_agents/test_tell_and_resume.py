"""A user steers a real agent program, whose conversation outlasts interruptions, a killed engine and a new round."""

import time
from pathlib import Path

import psutil

import worksworn as ww
from tests.agents.test_whole_flow import CliUser, evidence
from tests.engine.agents import settle
from tests.git.support import write
from tests.real_agents.namespace import isolated
from tests.real_agents.programs import each_program
from tests.real_agents.scripted_model import LAST_WORDS, model_that_says

pytestmark = each_program

PLAIN, URGENT, ANSWER = "Use semicolons.", "Stop, and quote every field.", "Call it orders.csv."
SECOND_ROUND, THIRD_ROUND = "Add a header row.", "Sort the rows."
CODE = "The exporter is in here."
FILES = {"code.txt": CODE, "linger": "touch $1; exec sleep 600", ".gitignore": "build\nnode_modules\n"}


def wait_until(condition, runner):
    while not (found := condition()):
        assert runner.poll() is None, runner.stdout.read().decode()
        time.sleep(0.1)
    return found


class Story:
    """One task with one worker. ``seen`` has the request that each named step of the model answered."""

    def __init__(self, user, engine, program, steps):
        self.user, self.engine, self.program, self.steps, self.seen = user, engine, program, steps, {}
        write(user.repo, FILES)
        user.git("add", "--all")
        user.git("commit", "--message", "Add code")
        options = {"acceptance": ("it exports",), "planner": False, "final_check": False, "confirm": True}
        self.task = engine.send(ww.CreateTask("Export", workspace=str(user.repo), **options)).id

    def named(self, name, step):
        def answer(request):
            self.seen[name] = request
            return step

        return answer

    def read_the_code(self, _):
        self.folder = Path(self.engine.worktrees.list()[0].path)
        return self.program.read(self.folder / "code.txt")

    def be_told_meanwhile(self, _):
        self.user.run_cli("tell", self.task, "-m", PLAIN)
        return self.program.ours("update_progress", {"note": "Writing."})

    def after_the_interruption(self, request):
        if URGENT in request.prompts[-1]:
            return self.named("interrupted", self.program.run("sh linger .two"))(request)
        # Codex stops waiting for a command after 10 s, and asks the model what to do.
        self.steps.append(self.after_the_interruption)
        return self.program.run("sleep 600")

    def hand_in(self, _):
        return evidence(self.program, self.engine.task(self.task).subtasks[0].acceptance[0].id)

    def transcripts(self, task):
        return [self.engine.transcript(session.id)[0] for session in task.sessions]

    def tell_interrupt_and_kill(self):
        self.steps += [self.read_the_code, self.be_told_meanwhile]
        self.steps += [self.named("told", self.program.run("echo draft > draft.txt; sh linger .one"))]
        self.steps += [self.after_the_interruption]
        with self.user.start_cli("work", "--until-idle") as runner:
            wait_until(lambda: "told" in self.seen and (self.folder / ".one").exists(), runner)
            self.user.run_cli("tell", self.task, "--interrupt", "-m", URGENT)
            wait_until((self.folder / ".two").exists, runner)
            runner.kill()

    def ask_and_answer(self):
        self.steps += [self.named("killed", self.program.ours("report_blocker", {"reason": "Which file name?"}))]
        settle(self.engine)
        self.engine.send(ww.TellWorkers(self.task, ANSWER))
        build = self.program.run("mkdir build node_modules; touch build/out.o node_modules/lib.js")
        self.steps += [self.named("answered", build), self.hand_in, LAST_WORDS]
        settle(self.engine)

    def send_back_and_allow(self, command):
        assert (task := self.engine.task(self.task)).status == "review", "\n---\n".join(self.transcripts(task))
        self.engine.send(ww.RejectTask(self.task, SECOND_ROUND))
        self.steps += [self.named("sent back", self.program.run(command)), self.hand_in, LAST_WORDS]
        with self.user.start_cli("work", "--until-idle") as runner:
            (asked,) = wait_until(lambda: [item for item in self.engine.inbox() if item.kind == "approval"], runner)
            assert command in asked.summary
            self.engine.send(ww.DecideApproval(asked.id, allow=True))
            runner.communicate()

    def lose_the_store_and_send_back(self):
        stored = list(Path.home().glob(self.program.store))
        assert stored
        for file in stored:
            file.unlink()
        self.engine.send(ww.RejectTask(self.task, THIRD_ROUND))
        self.steps += [self.named("lost", self.program.run("echo sorted >> draft.txt")), self.hand_in, LAST_WORDS]
        settle(self.engine)


@isolated
def test_a_worker_is_told_interrupted_killed_answered_and_sent_back_in_one_conversation(
    tmp_path, project, monkeypatch, program
):
    steps, escaped = [], Path.home() / "escaped"
    with model_that_says(steps) as model:
        user = CliUser(project, tmp_path / "home", program.set_up(model), monkeypatch)
        with ww.open_engine(tmp_path / "home", ww.load_config(tmp_path / "home/config.toml")) as engine:
            story = Story(user, engine, program, steps)
            story.tell_interrupt_and_kill()
            story.ask_and_answer()
            story.send_back_and_allow(f"echo header >> draft.txt; pwd > where.txt; touch {escaped}")
            story.lose_the_store_and_send_back()
            done, seen = engine.task(story.task), story.seen
            transcripts = story.transcripts(done)
            assert engine.verify().problems == ()

    assert (done.status, done.subtasks[0].attempt, steps) == ("review", 1, [])
    assert PLAIN in seen["told"].results[-1]
    assert [session.resumed for session in done.sessions] == [None, *(each.id for each in done.sessions[:4]), None]
    for name, news in {"interrupted": URGENT, "killed": "", "answered": ANSWER, "sent back": SECOND_ROUND}.items():
        _, heading, said = seen[name].prompts[-1].rpartition("# Continue as the worker")
        assert (bool(heading), news in said, "## Task" in said) == (True, True, False), name
        assert (CODE in "".join(seen[name].results), seen[name].tools) == (True, seen["told"].tools), name
    assert URGENT not in seen["answered"].prompts[-1].rpartition("# Continue")[2]
    assert ["draft.txt; sh linger" in text for text in transcripts] == [True, *[False] * 5]

    assert user.git("show", f"{done.commit}:draft.txt") == "draft\nheader\nsorted\n"
    assert user.git("show", f"{done.commit}:where.txt") == f"{story.folder}\n"
    assert (all(session.confined for session in done.sessions), escaped.exists()) == (True, False)

    assert ("[afresh]" in transcripts[-1], seen["lost"].step) == (True, 0)
    assert all(text in "".join(seen["lost"].prompts) for text in (PLAIN, URGENT, ANSWER, SECOND_ROUND, THIRD_ROUND))
    # Each of the last three sessions made three requests. Claude may add a fourth to the cost, for a title.
    *resumed, afresh = (session.usage for session in done.sessions[-3:])
    for usage in resumed:
        assert usage.tokens == afresh.tokens > 0
        assert afresh.cost * 0.74 <= usage.cost <= afresh.cost * 1.34
    assert (afresh.cost > 0) == program.reports_cost
    assert psutil.Process().children(recursive=True) == []
