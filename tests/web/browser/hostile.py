"""Tasks with markup, a script link and a terminal escape in every field that a user or an agent writes."""

import worksworn as ww
from tests.support import eventually, write
from tests.web.browser.board import TABS

MARKUP = "\"'></textarea><img src=x onerror=alert(1)><a href=javascript:alert(1)>\x1b[31m\u202e"
SHOWN = MARKUP.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")
FILE = "\"'><img src=x onerror=alert(1)>.md"
MARKDOWN = f"""\
# Report
<script>alert(1)</script> {MARKUP} &#x202e;

[one](javascript:alert(1)) [two](JaVaScRiPt:alert(1)) <javascript:alert(1)> [three](data:text/html,x) [four][ref]
[five](java&#115;cript:alert(1)) [six](/api/inbox) [seven](//example.invalid)

![pixel](https://example.invalid/pixel.png) [good](https://example.invalid/page)

| right |
|---:|
| 1 |

```"><img src=x>
code
```

[ref]: javascript:alert(1)
"""
FIELDS = (
    *("title", "description", "objective", "wish", "refined", "step", "detail", "criterion", "model", "origin"),
    *("summary", "label", "output", "note", "about", "verified", "progress", "said", "code", "comment"),
    *("command", "blocker", "template", "check"),
)


def marked(field):
    assert field in FIELDS
    return f"{field}{MARKUP}"


def as_shown(field):
    """Return the field's text on a page. In a program's output, a colour code becomes a colour."""
    return field + (SHOWN.replace("\\x1b[31m", "") if field == "output" else SHOWN)


async def _plan(session):
    step = ww.Step(marked("step"), marked("detail"), (ww.Criterion(marked("criterion")),))
    await session.tools["submit_plan"].call(ww.Plan((step,), (ww.Criterion(marked("refined"), "a1"),)))


async def _work(session):
    await session.output(marked("said"))
    if session.writes:
        await session.tools["update_progress"].call({"note": marked("progress")})
        write(session.directory, {FILE: MARKDOWN, "code.py": f"{marked('code')}\nround = {session.brief.round}\n"})
    verdicts = tuple(ww.Verdict(item.id, "pass", marked("note")) for item in session.brief.acceptance)
    seen = ww.Verification(marked("label"), marked("output"), True)
    artifact = ww.Artifact(FILE, marked("about"), marked("verified"))
    # A commit message cannot hold control characters.
    message = MARKUP.partition("\x1b")[0]
    evidence = ww.Evidence(marked("summary"), (seen,), verdicts, (artifact,), commit_message=message)
    await session.tools["submit_evidence"].call(evidence)


async def _ask(session):
    await session.ask_permission(ww.PermissionRequest(MARKUP, marked("command")))


async def _give_up(session):
    await session.tools["report_blocker"].call({"reason": marked("blocker")})


def fill(board):
    """Create the tasks, and return the path of every page that shows any of their fields."""
    engine = board.engine
    board.agents.acts |= {"planner": _plan, marked("step"): _work, "final-check": _work, "Ask": _ask, "Stop": _give_up}
    texts = {name: marked(name) for name in ("description", "objective", "model", "origin")}
    check = ww.Check(marked("check"), "true")
    task = board.in_review(marked("title"), planner=True, acceptance=(marked("wish"),), checks=(check,), **texts)
    engine.send(ww.RejectTask(task.id, marked("comment")))
    task = board.reaches(task.id, "review", 2)
    ready = board.create(marked("title"), planner=True, auto_start=False, acceptance=(marked("wish"),), **texts)
    board.reaches(ready, "ready")
    board.reaches(board.create("Stop"), "blocked")
    asking = board.create("Ask")
    eventually(lambda: engine.inbox(task_id=asking))
    engine.send(ww.ChangeTemplates((ww.Template(marked("template"), MARKUP, MARKUP, (MARKUP,), workspace=MARKUP),)))
    worker = task.subtasks[0]
    return [
        *("/", "/?select=1", "/inbox", "/queue", "/settings", "/new", f"/lineage?task={task.id}"),
        *(f"/tasks/{task.id}/{tab}" for tab in TABS),
        *(f"/tasks/{ready}/{tab}" for tab in ("contract", "plan")),
        f"/tasks/{task.id}/flow?node={worker.id}",
        f"/sessions/{worker.session_ids[0]}",
    ]
