"""The HTML that the server renders, checked without a browser."""

import re
import tracemalloc
from html import unescape
from html.parser import HTMLParser
from urllib.parse import quote

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, step
from tests.support import commit, eventually, git, write
from tests.web.browser import hostile
from tests.web.browser.board import TABS
from worksworn.interfaces.web.code_spans import code_spans
from worksworn.interfaces.web.pages import diffs, filters, graph
from worksworn.interfaces.web.pages.markdown import markdown

OVERVIEWS = "/", "/?select=1", "/inbox", "/queue", "/lineage", "/stats", "/settings", "/new"


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def assert_inert(document):
    for tag, attributes in document.tags:
        assert tag not in ("img", "iframe", "style", "object")
        assert tag != "script" or attributes["src"].startswith("/static/")
        assert not [name for name in attributes if name == "style" or name.startswith("on")]
    assert all(re.match(r"$|[?#]|/(?!/)|https://example.invalid/", link) for link in document.values("href"))
    assert not {"\x1b", "\u202e"} & set(document.text)


def test_an_empty_home_says_so_on_every_page(board):
    said = ["No tasks yet", "No tasks yet", "inbox is empty", "No merges", "No follow-up tasks", "No statistics"]

    for path, words in zip(OVERVIEWS, [*said, "Fix a bug", "No finished tasks yet"], strict=True):
        assert words in board.html(path)


def test_every_tab_is_rendered_in_every_state_and_no_id_repeats(board):
    done, archived, unlanded = (board.in_review(title).id for title in ("Done", "Archived", "Unlanded"))
    for task_id in done, archived, unlanded:
        board.engine.send(ww.ApproveTask(task_id))
    board.engine.queue.finish(board.engine.send(ww.LandTask(done)).id)
    board.engine.send(ww.ArchiveTask(archived))
    cancelled = board.create("Cancelled", auto_decompose=False)
    board.engine.send(ww.CancelTask(cancelled))
    tasks = [done, archived, unlanded, cancelled, board.create("Draft", description=" ", auto_decompose=False)]
    tasks += [board.create("Unconfirmed", confirm=False), board.create("Open", open_plan=True)]
    tasks += [board.in_review("Follow-up", parents=(done,)).id]
    tasks += [board.in_review("Plain", git=False, final_check=False).id]

    for path in (*OVERVIEWS, *(f"/tasks/{task_id}/{tab}" for task_id in tasks for tab in TABS)):
        ids = Document(board.html(path)).values("id")
        assert len(ids) == len(set(ids)), path


def test_markup_script_links_and_escapes_stay_text_in_every_field(board):
    documents = [Document(board.html(path)) for path in hostile.fill(board)]

    for document in documents:
        assert_inert(document)
    shown = "".join(document.text for document in documents)
    assert [field for field in hostile.FIELDS if hostile.as_shown(field) not in shown] == []


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("Run `worksworn retry t1`, or `x`.", "Run <code>worksworn retry t1</code>, or <code>x</code>."),
        ("<b> `<i>&'` \x1b", "&lt;b&gt; <code>&lt;i&gt;&amp;&#39;</code> \\x1b"),
        ("`\u202e{0}`", "<code>\\u202e{0}</code>"),
        ("one ` here\nand ` here", "one ` here\nand ` here"),
        ("```sh``` and ``", "```sh``` and ``"),
    ],
)
def test_a_span_in_backticks_becomes_code_and_all_text_is_escaped(text, html):
    assert code_spans(text) == html


def test_block_reasons_and_flags_show_code_spans_and_a_requested_command_keeps_its_backticks(board):
    text, html = "Try `make <b>` <i>", "Try <code>make &lt;b&gt;</code> &lt;i&gt;"

    async def give_up(session):
        await session.tools["report_blocker"].call({"reason": text})

    async def ask(session):
        await session.ask_permission(ww.PermissionRequest("Clean", "rm -rf `cat list`"))

    board.agents.acts |= {"Stop": give_up, "Ask": ask}
    task, asking = board.reaches(board.create("Stop", final_check=False), "blocked"), board.create("Ask")
    eventually(lambda: board.engine.inbox(task_id=asking))

    for path in "/", "/inbox", f"/tasks/{task.id}/plan":
        assert (html in board.html(path), "`make" in board.html(path)) == (True, False), path
    assert html in board.html(f"/tasks/{task.id}/flow")
    assert "rm -rf `cat list`" in board.html("/inbox")
    for path in "/inbox", f"/tasks/{asking}/flow":
        assert "<code>cat" not in board.html(path), path

    board.engine.send(ww.WaiveSubtask(task.subtasks[0].id, text))
    board.reaches(task.id, "review")
    assert html in board.html(f"/tasks/{task.id}/review").partition('id="flags"')[2]


def test_a_sentence_that_starts_with_a_file_name_is_not_capitalized():
    texts = "it failed. Retry.", "worksworn.toml was edited", "src/a was deleted"

    assert list(map(filters.sentence, texts)) == ["It failed. Retry.", *texts[1:]]


def test_markup_in_an_address_stays_text(board):
    text = quote(hostile.MARKUP, safe="")

    for path, status in (f"/?search={text}&workspace={text}", 200), (f"/new?title={text}&among={text}", 200):
        assert_inert(Document(board.html(path, status)))
    assert_inert(Document(board.html(f"/lineage?task={text}", 404)))


def test_markdown_links_only_to_the_web_and_loads_nothing():
    document = Document(str(markdown(hostile.MARKDOWN)))

    assert_inert(document)
    assert document.values("href") == ["https://example.invalid/pixel.png", "https://example.invalid/page"]
    assert "[one](javascript:alert(1))" in document.text
    assert {"h3", "table", "pre"} <= {tag for tag, _ in document.tags}


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("/tasks/nothing", 404, "task_not_found"),
        ("/sessions/nothing", 404, "session_not_found"),
        ("/new?parent=nothing", 404, "task_not_found"),
        ("/?column=nothing", 404, "column_not_found"),
        ("/?status=nothing", 400, "invalid_request"),
        ("/?workspace=%00", 400, "invalid_request"),
        ("/inbox?page=-1", 400, "invalid_request"),
        ("/queue?page=" + "9" * 40, 400, "invalid_request"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(board, path, status, code):
    assert code in board.html(path, status)


def test_the_board_and_the_inbox_are_paged_and_the_board_reads_no_task_or_statistics(board, monkeypatch):
    for number in range(70):
        board.create(f"Task {number}", git=False, auto_decompose=False)
    for name in "stats", "task", "events":
        monkeypatch.setattr(board.engine, name, None)
    inbox = board.engine.inbox
    monkeypatch.setattr(board.engine, "inbox", lambda *, limit, **rest: inbox(limit=limit, **rest))

    assert board.html("/").count('id="card-') == 20
    pages = [re.findall(r'id="card-(\w+)', board.html(f"/?column=todo&page={number}")) for number in (1, 2, 99)]

    assert (len({*pages[0], *pages[1]}), pages[2]) == (70, pages[1])
    assert board.html("/?search=task+69").count('id="card-') == 1
    monkeypatch.delattr(board.engine, "task")
    assert "61 to 70 of 70 items" in board.html("/inbox?page=4")


@pytest.mark.full
def test_a_diff_of_5000_files_with_one_of_50_mb_among_1000_old_tasks_is_paged(board):
    files = {f"many/{number:04}.txt": f"file {number}\n" for number in range(4999)}
    board.agents.acts["Big"] = {"big.txt": "a line of a very long file, fifty characters long\n" * 1_000_000, **files}
    task = board.in_review("Big", final_check=False)
    for number in range(1000):
        board.engine.send(ww.CancelTask(board.create(f"Old {number}", git=False, auto_decompose=False)))

    tracemalloc.start()
    first, last, big = (board.html(f"/tasks/{task.id}/changes?{query}") for query in ("", "page=250", "file=big.txt"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert "1 to 20 of 5,000 files" in first
    assert "fifty characters" not in first
    assert "file 4998" in last
    assert big.count("fifty characters") == diffs.WINDOW - 1
    assert "is cut here" in board.html(f"/tasks/{task.id}/changes?file=big.txt&page=9999")
    assert max(map(len, (first, last, big, board.html("/")))) < 200_000
    assert peak < 45_000_000


def test_an_artifact_that_became_a_link_out_of_the_workspace_is_not_shown(board, tmp_path):
    async def judge(session):
        seen, verdict = ww.Verification("read", "", True), ww.Verdict("a1", "pass")
        await session.tools["submit_evidence"].call(
            ww.Evidence("Done.", (seen,), (verdict,), (ww.Artifact("README.md"),))
        )

    board.agents.acts["final-check"] = judge
    task = board.in_review()
    assert "A project." in board.html(f"/tasks/{task.id}/review")
    write(tmp_path, {"private.txt": "not for the board"})
    (saved,) = (tmp_path / "home/artifacts").rglob("README.md")
    saved.unlink()
    saved.symlink_to(tmp_path / "private.txt")

    for tab in "review", "artifacts", f"artifacts?path={tmp_path}/private.txt":
        assert "not for the board" not in board.html(f"/tasks/{task.id}/{tab}")


def test_a_review_puts_the_proof_and_flags_first_and_the_engines_checks_apart_from_claims(board):
    async def judge(session):
        seen, verdict = ww.Verification("my own run", "", True), ww.Verdict("a1", "partial", "half of it")
        await session.tools["submit_evidence"].call(
            ww.Evidence("Done.", (seen,), (verdict,), (ww.Artifact("README.md"),))
        )

    commit(board.project, {"test_old.py": "pass\n"})
    board.agents.acts |= {"final-check": judge, "Export": {"test_old.py": None}}
    task = board.in_review(checks=(ww.Check("the real check", "true"),))

    text = Document(board.html(f"/tasks/{task.id}")).text
    order = (
        "Proof",
        "Changed files",
        "Tests deleted",
        "A project.",
        "Partial",
        "half of it",
        "Checks run by worksworn",
        "the real check",
        "agent reports",
        "my own run",
    )
    assert sorted(order, key=text.index) == list(order)
    assert f"Reviewing commit {task.commit[:8]}" in text


def test_the_diff_since_a_rejection_has_only_the_rework(board):
    board.agents.acts["Export"] = lambda session: {"kept.txt": "kept\n", "redone.txt": f"v{session.brief.round}\n"}
    task = board.in_review()
    assert "Since your rejection" not in board.html(f"/tasks/{task.id}/changes")
    board.engine.send(ww.RejectTask(task.id, "Again."))
    board.reaches(task.id, "review", 2)

    whole, since = (board.html(f"/tasks/{task.id}/changes?{query}") for query in ("", "since=rejection"))

    assert ["kept.txt" in whole, "<td>v1" in whole] == [True, False]
    assert ["kept.txt" in since, "<td>v1" in since, "<td>v2" in since] == [False, True, True]


def test_a_long_timeline_and_a_long_transcript_are_paged(board):
    async def chatter(session):
        await session.output("first words " + "x" * 100_000 + " last words")
        for number in range(120):
            await session.tools["update_progress"].call({"note": f"note {number}."})
        await hand_in(session)

    board.agents.acts["one"] = chatter
    task = board.in_review(subtasks=(step("one"),))
    (subtask,) = task.subtasks

    latest = board.html(f"/tasks/{task.id}/flow?node={subtask.id}")
    earlier = board.html(f"/tasks/{task.id}/flow" + unescape(re.search(r'href="([^"]*)">Earlier', latest)[1]))

    assert ["note 119." in latest, "note 0." in latest, "note 0." in earlier] == [True, False, True]
    assert ["last words" in latest, "first words" in latest] == [True, False]
    assert "first words" in board.html(f"/sessions/{subtask.session_ids[0]}")


def test_a_failed_landing_offers_a_follow_up_and_a_failed_merge_a_retry(board):
    task = board.in_review()
    commit(board.project, {"Export.txt": "theirs"})
    board.engine.send(ww.ApproveTask(task.id))
    board.engine.queue.finish(board.engine.send(ww.LandTask(task.id)).id)
    commit(board.project, {"worksworn.toml": '[checks]\nclean = "test ! -e dirt"\n'})
    worktree = board.engine.worktrees.create("By hand", repo=board.project, into="worksworn/side", confirm=True)
    write(worktree.path, {"dirt": ""})
    board.engine.worktrees.merge(worktree.id, confirm=True)
    eventually(lambda: len(board.engine.inbox()) == 2)

    for words in "Create a follow-up to merge main", "Export.txt", "Merge despite failing checks":
        assert words in board.html("/inbox")
    assert "Merge despite failing checks" in board.html("/queue")


def test_an_item_that_is_settled_while_the_page_is_read_is_left_out(board, monkeypatch):
    task = board.reaches(board.create(planner=True, budget=ww.Budget(sessions=1)), "blocked")
    stale = board.engine.inbox()
    board.engine.send(ww.CancelTask(task.id))
    monkeypatch.setattr(board.engine, "inbox", lambda **_: stale)

    assert "Your inbox is empty" in board.html("/inbox")


def test_lines_are_numbered_on_each_side_whatever_they_look_like(project):
    commit(project, {"a.txt": "one\n-- two\nthree\n"})
    commit(project, {"a.txt": "one\n++ two\n@@ -1 +1 @@\ndiff --git x\nthree"})

    lines = list(diffs.parse(git(project, "diff", "HEAD~", "HEAD")))

    assert [(line.old, line.new, line.text) for line in lines if line.old or line.new] == [
        (1, 1, "one"),
        (2, None, "-- two"),
        (3, None, "three"),
        (None, 2, "++ two"),
        (None, 3, "@@ -1 +1 @@"),
        (None, 4, "diff --git x"),
        (None, 5, "three"),
    ]
    assert "No newline" in lines[-1].text


@pytest.mark.parametrize("path", ["a.py", "a.md", "a.html", "a.json", "a.robot", "Makefile", "a.unknown"])
def test_highlighting_never_changes_the_text(path):
    texts = ["", 'def f(): """<b>', "\ttab & ", "```python", 'end""" # <i>', "```", "x" * 500, ""]
    lines = [diffs.Line(("added", "same", "removed")[number % 3], text) for number, text in enumerate(texts)]

    shown = [line.text for line in diffs.highlighted(lines, path)]

    assert [Document(str(text)).text if hasattr(text, "__html__") else text for text in shown] == texts
    assert path != "a.py" or '<span class="keyword">def</span>' in shown[1]


def test_an_edge_that_skips_a_layer_goes_round_its_nodes():
    first, between, last = (graph.Node(name, name, "done", "", "", tuple(after)) for name, after in ("a ", "ba", "ca"))

    drawing = graph.draw([[first], [between], [last]])

    box = drawing.boxes[1]
    level = int(re.search(rf" {box.x} (\d+)C", drawing.edges[1].path)[1])
    assert 0 < level < drawing.height
    assert not box.y <= level <= box.y + box.height
