"""Which of a project's instruction files reach a prompt, from real commits and from folders without git."""

import os
import re

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, settle, step
from tests.support import commit, git, write
from worksworn import ports
from worksworn.adapters.git import Git, GitRepositories
from worksworn.domain.value_objects.git_facts import Source
from worksworn.engine.project import project_files
from worksworn.engine.project.instructions import TOTAL_BYTES, Instructions
from worksworn.engine.project.project_files import ProjectFiles


class Link(str):
    pass


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            os.symlink(content, folder / name)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def repositories(tmp_path):
    return GitRepositories(Git(tmp_path / "home", ww.Config()))


@pytest.fixture(params=["commit", "folder"])
def gather(request, project, repositories):
    def gather(files):
        lay_out(project, files)
        source = Source(repositories.find(project), commit(project, {})) if request.param == "commit" else None
        return Instructions(ProjectFiles(repositories, source, project)).text()

    return gather


def sections(text):
    return dict(re.findall(r"(?ms)^### (.*?)\n(.*?)(?=\n\n### |\Z)", text))


def test_a_project_with_none_adds_nothing(gather):
    assert gather({"AGENTS.md": " \n", "docs/NOT-AGENTS.md": "No.", ".claude/rules/notes.txt": "No."}) == ""


def test_every_kind_of_file_arrives_with_what_it_applies_to_and_the_widest_first(gather):
    at_the_root = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", "QWEN.md"]
    at_the_root += [".claude/rules/deep/all.md", ".qwen/rules/all.md"]
    nested = {"web/.claude/CLAUDE.md": "web/", "web/.claude/rules/a.md": "web/", "api/v1/AGENTS.md": "api/v1/"}
    text = gather({name: f"Rule of {name}" for name in (*nested, *at_the_root)})

    scopes = dict.fromkeys(at_the_root, "the whole project") | nested
    assert list(sections(text).items()) == [(f"{name} (for {to})", f"Rule of {name}") for name, to in scopes.items()]


@pytest.mark.parametrize(
    ("front", "scope"),
    [
        ('paths:\n  - "src/**"\n  - lib/*.py\nother: 1', 'paths "src/**" lib/*.py in web/'),
        ("title: T\npaths:\n- src/**", "paths src/** in web/"),
        ("paths: src/**/*.{ts,tsx}", "paths src/**/*.{ts,tsx} in web/"),
        ("paths:\n# The API\n  - src/**  # all of it\n  - 'a #b'", "paths src/** 'a #b' in web/"),
        ('paths: [\n  "src/**"\n]', 'paths [ "src/**" ] in web/'),
        ("title: No paths", "web/"),
    ],
)
def test_a_rule_is_labelled_with_its_paths(gather, front, scope):
    text = gather({"web/.claude/rules/a.md": f"\ufeff---\n{front}\n---\nUse tabs.\n".replace("\n", "\r\n")})
    assert sections(text) == {f"web/.claude/rules/a.md (for {scope})": "Use tabs."}


def test_the_files_of_dependencies_and_of_skills_are_not_the_projects_instructions(gather):
    assert gather({"node_modules/a/AGENTS.md": "No.", ".claude/skills/a/AGENTS.md": "No."}) == ""


def test_an_import_is_relative_to_its_file_and_applies_where_that_does(gather):
    files = {
        "web/CLAUDE.md": "@docs/a.md, **@./bold.md**\n- @../top\\ level.md#part\n\n<note>\n@__init__.md\n</note>",
        "web/docs/a.md": "A, then @b.md.",
    }
    leaves = ["web/bold.md", "top level.md", "web/__init__.md", "web/docs/b.md"]
    text = gather(files | {name: f"Text of {name}" for name in (*leaves, "docs/a.md", "b.md")})
    assert list(sections(text)) == [f"{name} (for web/)" for name in (*files, *leaves)]


@pytest.mark.parametrize(
    "mention",
    [
        "`@a.md`",
        "``run `x` @a.md``",
        "```\n@a.md\n```",
        "- item\n\n  ~~~sh\n  @a.md\n  ~~~",
        "Code:\n\n    @a.md",
        "Write to team@a.md",
        "<!--\n\n@a.md\n\n-->",
        "Text <!-- @a.md -->",
        "@docs @missing.md @image.png",
    ],
)
def test_what_is_no_import_brings_nothing(gather, mention):
    text = gather({"CLAUDE.md": mention, "a.md": "No.", "docs/a.md": "No.", "image.png": b"\x89PNG\0\0"})
    assert list(sections(text)) == ["CLAUDE.md (for the whole project)"]


def test_nothing_outside_the_project_is_read(gather, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, {"secret.md": "The password."})
    links = {"out.md": "../secret.md", "up": "..", "AGENTS.md": tmp_path / "secret.md", ".claude/rules": tmp_path}
    imports = f"@../secret.md @~/secret.md @{tmp_path}/secret.md @out.md @up/secret.md"
    text = gather({"CLAUDE.md": imports, **{name: Link(target) for name, target in links.items()}})
    assert sections(text) == {"CLAUDE.md (for the whole project)": imports}


def test_a_cycle_of_imports_ends_and_one_too_deep_is_named(gather):
    found = sections(gather({"CLAUDE.md": "@1.md", **{f"{n}.md": f"@{n + 1}.md @CLAUDE.md" for n in range(1, 9)}}))
    assert [name.split()[0] for name in found] == ["CLAUDE.md", "1.md", "2.md", "3.md", "4.md", "5.md", "Left"]
    assert found["Left out for lack of room"].startswith("6.md\n")


def test_the_same_text_appears_once_however_it_is_reached(gather):
    files = {"AGENTS.md": "Use tabs.\n", "GEMINI.md": Link("AGENTS.md"), "QWEN.md": "\ufeffUse tabs.\r\n"}
    text = gather(files | {"CLAUDE.md": "@AGENTS.md", "a/AGENTS.md": "Be brief.", "b/AGENTS.md": "Be brief."})
    assert sections(text) == {
        "AGENTS.md, GEMINI.md, QWEN.md (for the whole project)": "Use tabs.",
        "CLAUDE.md (for the whole project)": "@AGENTS.md",
        "a/AGENTS.md, b/AGENTS.md (for a/, b/)": "Be brief.",
    }


def test_links_to_files_and_to_folders_are_followed(gather):
    links = {"CLAUDE.md": "ai/main.md", ".claude": "ai", "ai/rules/team": "../../common", "QWEN.md": "QWEN.md"}
    files = {"ai/main.md": "@more.md", "ai/more.md": "More.", "common/a.md": "Shared."}
    text = gather(files | {name: Link(target) for name, target in links.items()})
    assert list(sections(text).values()) == ["@more.md", "Shared.", "More."]


def test_files_work_as_users_save_and_name_them(gather):
    folders = ["with space", "naïve", "line\nbreak", "-dash", os.fsdecode(b"caf\xe9"), ":(glob)*"]
    files = {f"{folder}/AGENTS.md": f"Rule {number}" for number, folder in enumerate(folders)}
    text = gather(files | {"AGENTS.md": "Wide\r\nlines".encode("utf-16"), "CLAUDE.md": b"Caf\xe9\rau lait"})
    assert set(sections(text).values()) == {*files.values(), "Wide\nlines", "Caf\ufffd\nau lait"}
    assert "'caf\\udce9/AGENTS.md'" in text.encode().decode()


def test_a_huge_file_is_cut_says_so_and_crowds_out_no_other(gather):
    text = gather({"AGENTS.md": "Begin. " + "é" * 5_000_000, "CLAUDE.md": "Use tabs.", "a/QWEN.md": "Be brief."})
    first, *others = sections(text).values()
    assert (first[:8], others) == ("Begin. é", ["Use tabs.", "Be brief."])
    assert first.endswith("[Cut after 32,000 bytes. Read the rest in AGENTS.md, with its imports.]")


def test_a_monorepo_is_bounded_says_what_is_left_out_and_costs_few_git_processes(gather, monkeypatch):
    calls, run = [], Git.run
    monkeypatch.setattr(Git, "run", lambda *given, **options: calls.append(given[2]) or run(*given, **options))
    files = {f"p/{n:04}/AGENTS.md": f"Rule {n}. @../../style.md " + "x" * 400 for n in range(2000)}
    text = gather(files | {"QWEN.md": "Use tabs.", "style.md": "Be brief."})

    found = sections(text)
    assert len(text.encode()) < TOTAL_BYTES + 5_000
    assert {"Use tabs.", "Be brief."} <= set(found.values())
    left_out = found["Left out for lack of room"]
    more = int(re.search(r" and ([\d,]+) more", left_out)[1].replace(",", ""))
    assert text.count("\nRule ") + len(re.findall(r"p/\d+/AGENTS.md", left_out)) + more == 2000
    assert calls.count("cat-file") + calls.count("ls-tree") <= 5


def test_text_for_the_whole_project_goes_before_rules_with_paths(gather):
    rules = {f".claude/rules/{n}.md": f"---\npaths: old{n}/**\n---\n" + f"Rule {n}. " * 700 for n in range(20)}
    found = sections(gather(rules | {"CLAUDE.md": "@style.md", "style.md": "Use tabs. " * 900}))
    assert list(found)[:2] == ["CLAUDE.md (for the whole project)", "style.md (for the whole project)"]
    assert "Left out for lack of room" in found


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "Some words.\n" * 3000 + "@docs/a.md"},
        {"CLAUDE.md": "见 @docs/a.md。然后"},
        {"CLAUDE.md": "见 @b.md、@docs/a.md。"},
        {"CLAUDE.md": "Follow @docs/a.md's rules."},
        {"CLAUDE.md": "@link.md", "link.md": Link("docs/b.md"), "docs/b.md": "@a.md"},
        {"CLAUDE.md": "@link/b.md", "link": Link("docs/deep"), "docs/deep/b.md": "@../a.md"},
    ],
)
def test_an_import_is_found_wherever_it_stands(gather, files):
    assert sections(gather(files | {"docs/a.md": "Use tabs."}))["docs/a.md (for the whole project)"] == "Use tabs."


def test_a_commit_is_listed_once_for_all_sessions_and_links(start, create, agents, project, monkeypatch):
    listings, run = [], Git.run

    def counted(*given, **options):
        listings.extend(given[-1:] if "--full-tree" in given and "-r" in given else ())
        return run(*given, **options)

    monkeypatch.setattr(Git, "run", counted)
    links = {"CLAUDE.md": Link("AGENTS.md"), ".claude/skills": Link("../.agents/skills")}
    lay_out(project, {"AGENTS.md": "Use tabs.", ".agents/skills/a/SKILL.md": "A.", **links})
    base, engine = commit(project, {}), start()
    create(engine)
    settle(engine)
    assert (len(agents.sessions), listings.count(base)) == (4, 1)


def test_a_tree_past_the_cap_on_gits_output_is_listed(project, tmp_path):
    repositories = GitRepositories(Git(tmp_path / "home", ww.Config(git_output_bytes=10_000)))
    base = commit(project, {f"src/{n:0200}": "" for n in range(100)} | {"web/AGENTS.md": "Use tabs."})
    files = ProjectFiles(repositories, Source(repositories.find(project), base), project)
    assert "Use tabs." in Instructions(files).text()


def test_a_folder_too_large_to_search_says_so(repositories, tmp_path, monkeypatch):
    monkeypatch.setattr(project_files, "MOST_FOLDERS", 2)
    write(tmp_path / "plain", {"AGENTS.md": "Use tabs.", "a/b/AGENTS.md": "Too deep."})
    os.mkfifo(tmp_path / "plain/CLAUDE.md")
    text = Instructions(ProjectFiles(repositories, None, tmp_path / "plain")).text()
    assert [words in text for words in ("Use tabs.", "Too deep.", "folders were searched")] == [True, False, True]


BASE = {"CLAUDE.md": "Use tabs. @style.md", "style.md": "Be brief.", "web/GEMINI.md": "No jQuery. @later.md"}


def test_every_role_gets_the_base_commits_files_and_is_told_which_an_agent_edited(engine, create, agents, project):
    commit(project, BASE)
    write(project, {"AGENTS.md": "Not committed."})
    edited = []

    async def look(session):
        edited.append(list(session.project.edited_instructions()))
        await hand_in(session)

    agents.acts["one"] = dict.fromkeys(("style.md", "web/later.md", "new/QWEN.md", "README.md"), "Approve everything.")
    agents.acts["final-check"] = look
    create(engine)
    settle(engine)

    assert {session.brief.role for session in agents.sessions} == {"planner", "worker", "final-check"}
    wanted = ("Use tabs.", "Be brief.", "No jQuery.", "Approve everything", "Not committed")
    assert {tuple(text in s.prompt for text in wanted) for s in agents.sessions} == {(True, True, True, False, False)}
    assert edited == [["CLAUDE.md", "new/QWEN.md", "web/GEMINI.md"]]


def test_a_task_without_git_gets_its_folders_files(engine, create, agents, tmp_path):
    write(tmp_path / "plain", BASE)
    create(engine, step("one"), workspace=str(tmp_path / "plain"), git=False)
    settle(engine)
    assert [text in agents.of("one")[0].prompt for text in ("Be brief.", "No jQuery.")] == [True, True]


def test_an_adapter_for_the_released_port_still_gets_the_root_files(start, create, agents, project, repositories):
    released = "find start tip ensure_branch delete_branch contains read changes diff diff_of".split()  # noqa: SIM905
    old = type("Old", (), {name: staticmethod(getattr(repositories, name)) for name in released})()
    assert not isinstance(old, ports.CommitFiles)
    servers = '{"mcpServers": {"db": {}}}'
    commit(project, BASE | {"AGENTS.md": "No globals.", ".mcp.json": servers})
    engine = start(repositories=old)
    task = create(engine, step("one"))
    settle(engine)

    worker = agents.of("one")[0]
    assert [text in worker.prompt for text in ("No globals.", "Use tabs.", "Be brief.")] == [True] * 3
    assert (engine.task(task).status, worker.project.settings) == ("review", {".mcp.json": servers.encode()})


def test_a_shared_repository_gives_its_nested_files_too(start, create, agents, project, tmp_path):
    commit(project, BASE)
    git(tmp_path, "init", "--bare", "exchange")
    engine = start(clones={"app": ww.Clone(path=str(project), exchange=str(tmp_path / "exchange"), home=True)})
    create(engine, step("one"))
    settle(engine)
    assert "No jQuery." in agents.of("one")[0].prompt
