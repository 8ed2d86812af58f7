"""The checks behind ``worksworn doctor``: what is missing on this machine, and how to fix it.

The configured agents are started, but no model is called. No command of the repository is run.
"""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Literal

from attrs import evolve, frozen

from worksworn.adapters.agents import ProgramAgents
from worksworn.adapters.agents.catalog import Agent, Catalog
from worksworn.adapters.agents.node_version import NodeScript, node_script, satisfies
from worksworn.adapters.agents.startup_probe import StartupProbe
from worksworn.adapters.checkout_root import PARENT, checkout_root, needs_quotes
from worksworn.adapters.confinement.credentials import Credentials
from worksworn.adapters.git import Git, GitRepositories
from worksworn.adapters.git.exchange import Exchange, shared_id
from worksworn.adapters.git.repositories import preview_start
from worksworn.adapters.git.working_files import committed_project
from worksworn.adapters.log.select_backend import database_at
from worksworn.adapters.notifications import AppriseNotifier
from worksworn.adapters.private_files import make_folder
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import Config
from worksworn.domain.errors import Refused, WorkswornError
from worksworn.domain.value_objects.checks import RECIPE_FILE
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Base, Repo, Source
from worksworn.domain.value_objects.ids import OUR_BRANCHES
from worksworn.engine.branch_prefix import free_prefix
from worksworn.engine.cluster.placement import PRIMARIES
from worksworn.engine.paths import path_from
from worksworn.engine.project.base_warnings import base_warnings
from worksworn.engine.project.repo_config import committed_recipe, recipe_at, recipe_in
from worksworn.missing_programs import missing_programs


@frozen
class Finding:
    """The result of one check.

    A ``problem`` prevents configured work from running. A ``note`` concerns the current folder or something optional.
    """

    name: str
    level: Literal["ok", "note", "problem"]
    detail: str


@frozen(kw_only=True)
class ProjectSetup:
    """Whether a task could start in a folder, and which checks it would get."""

    problem: Flag | None = None
    """Why it could not start. The other fields are then empty."""
    path: str = ""
    start: str = ""
    """The current branch, or else the commit."""
    checks: tuple[str, ...] = ()
    """The names of the committed checks."""
    checks_problem: str | None = None
    has_file: bool = False
    has_uncommitted_file: bool = False


def run_check(name: str, check: Callable[[], str], level: Literal["note", "problem"] = "problem") -> Finding:
    """Run a check. Return an ``ok`` finding with its text, or a finding at ``level`` with its error's message."""
    try:
        return Finding(name, "ok", check())
    except WorkswornError as error:
        return Finding(name, level, error.message)


def log_location(home: Path, config: Config) -> str:
    """Return the path of the SQLite log, or the name of the PostgreSQL database."""
    if config.database_url is None:
        return str(home / "log.sqlite")
    with closing(database_at(config.database_url)) as database:
        return database.name


def diagnose(home: Path, config: Config, folder: Path, agent: str | None = None) -> Iterator[Finding]:
    """Run every check and yield the findings. If ``agent`` is given, start only that agent, not the configured ones."""
    if config.database_url is not None:
        yield _database(config.database_url, config.lease_s)
    if config.temporal_address:
        yield run_check("Temporal", partial(_temporal, config.temporal_address, config))
    git = Git(home, config)
    version = run_check("git", git.version)
    yield version
    if version.level == "ok":
        yield from _repository(git, folder)
        for name in config.clones:
            yield run_check(f"exchange of {name}", partial(_exchange, git, name))
            yield _primary_machine(config.database_url, name)
    yield _checkouts(home.resolve())
    yield _sandbox(home, config)
    for own in {}, *(each.env for each in config.agents.values()):
        if overruled := Credentials(config).overruled(own):
            yield Finding("tokens", "note", overruled)
            break
    if config.notify:
        yield run_check("notifications", lambda: f"{len(AppriseNotifier(config.notify).services())} configured")
    yield from _agents(home, config)
    yield from asyncio.run(
        _start_agents(home, config, [agent] if agent is not None else _configured_agents(home, config))
    )


def project_setup(config: Config, folder: Path) -> ProjectSetup:
    """Make the quick part of the checks on a repository. This runs only git, and writes nothing."""
    try:
        top, start, content = preview_start(Git(Path(os.devnull), config), folder, RECIPE_FILE)
    except WorkswornError as error:
        return ProjectSetup(problem=Flag(error.code, error.message))
    found = ProjectSetup(path=str(top), start=start.branch or start.commit[:12])
    try:
        written, committed = recipe_in(top), committed_recipe(content, start.commit, str(top))
    except Refused as refusal:
        return evolve(found, checks_problem=refusal.message)
    names, has_file = tuple(check.name for check in committed.checks), (top / RECIPE_FILE).exists()
    return evolve(found, checks=names, has_file=has_file, has_uncommitted_file=written != committed)


def _database(url: str, lease_s: float) -> Finding:
    query = "SELECT current_setting('server_version'), current_setting('fsync'), extract(epoch FROM now())::float8"
    try:
        with closing(database_at(url)) as database:
            ((version, fsync, now),) = database.execute(query)
            skew_s = abs(time.time() - now)
    except WorkswornError as error:
        return Finding("database", "problem", error.message)
    found = f"PostgreSQL {version.split()[0]} at {database.name}"
    # If two machines are each off by this much, they still differ by only half of what a heartbeat tolerates.
    if skew_s > lease_s / 6:
        return Finding(
            "database",
            "note",
            f"{found} has a clock {skew_s:.0f} s away from this machine's; synchronize both with NTP",
        )
    if fsync == "off":
        return Finding("database", "note", f"{found} has `fsync` off, so a power cut can destroy the log")
    return Finding("database", "ok", f"{found} holds the log, heartbeats, transcripts and artifacts")


def _temporal(address: str, config: Config) -> str:
    try:
        from worksworn.adapters.temporal import TemporalExecutor
    except ImportError as error:
        raise Refused(
            "extra_missing",
            "Cannot use Temporal: its client is not installed. "
            "Run `pip install 'worksworn[temporal]'` in worksworn's environment.",
        ) from error
    asyncio.run(TemporalExecutor(address, config.temporal_namespace, config.lease_s).probe())
    return f"{address} has the namespace {config.temporal_namespace}"


def _exchange(git: Git, name: str) -> str:
    entry = git.config.clones[name]
    Exchange(git, "", {name: entry}).probe(name)
    return f"{entry.path} can push to the exchange"


def _primary_machine(url: str | None, name: str) -> Finding:
    """Check that exactly one running machine is the repository's primary machine."""
    subject = f"home of {name}"
    if url is None:
        return Finding(subject, "note", "no other machine can share this log without `database_url`")
    try:
        with closing(database_at(url)) as database:
            from worksworn.adapters.postgres import PostgresLeases

            leases = PostgresLeases(database).expiries(f"{PRIMARIES}{shared_id(name)}/")
    except WorkswornError:
        # The findings for the log and the database already report this error.
        leases = {}
    match sum(until > time.time() for until in leases.values()):
        case 0:
            return Finding(
                subject,
                "note",
                "no primary machine (`home = true`) is running, so merges wait; run `worksworn work` on it",
            )
        case 1:
            return Finding(subject, "ok", "one primary machine is running")
        case many:
            return Finding(subject, "problem", f"{many} running machines have `home = true`; set it on only one")


def _repository(git: Git, folder: Path) -> Iterator[Finding]:
    repositories = GitRepositories(git)
    try:
        repo = repositories.find(folder)
        start = repositories.start(repo, None)
    except WorkswornError as error:
        yield Finding("repository", "note" if error.code == "not_a_git_repo" else "problem", error.message)
        return
    yield Finding("repository", "ok", f"{repo.path}, on {start.branch or start.commit[:12]}")
    yield from _branch_names(repositories, repo)
    yield from _code_hosts(git, repo, start.branch)
    try:
        written, committed = recipe_in(Path(repo.path)), recipe_at(repositories, repo, start.commit)
    except WorkswornError as error:
        yield Finding("checks", "problem", error.message)
        return
    project = committed_project(repositories, repo, start.commit, with_generated=True)
    missing = list(missing_programs(written, project, Path(repo.path)))
    for each in missing:
        yield Finding("checks" if each.check else "setup", "problem" if each.is_certain else "note", each.detail)
    if written != committed:
        yield Finding("checks", "note", f"{RECIPE_FILE} has uncommitted changes, and counts only once it is committed")
    elif committed.checks:
        if not any(each.check or each.is_certain for each in missing):
            yield Finding("checks", "ok", ", ".join(check.name for check in committed.checks))
    else:
        yield Finding(
            "checks", "note", "no checks are configured; run `worksworn init`, or pass --check when you add a task"
        )
    # Give the file as it is written, so that the user can try a fix before committing it.
    base = Base(Source(repo, start.commit), written, path_from(repo.path, folder.resolve()))
    for warning in base_warnings(repositories, base, Path(repo.path)):
        yield Finding(warning.code.replace("_", " "), "note", warning.detail)


def _code_hosts(git: Git, repo: Repo, branch: str | None) -> Iterator[Finding]:
    # Imported late, because `init` and `--help` load this module too.
    from worksworn.adapters.code_hosts.diagnosis import code_host_findings
    from worksworn.adapters.code_hosts.http_hosts import HttpCodeHosts

    return (Finding(*found) for found in code_host_findings(HttpCodeHosts(git), repo, branch))


def _branch_names(repositories: GitRepositories, repo: Repo) -> Iterator[Finding]:
    try:
        prefix = free_prefix(repositories, repo)
    except Refused as refusal:
        yield Finding("branches", "problem", refusal.message)
        return
    if prefix != OUR_BRANCHES:
        detail = f"the branch 'worksworn' is in the way of {OUR_BRANCHES}, so new branches go under {prefix}"
        yield Finding("branches", "note", detail)


def _checkouts(home: Path) -> Finding:
    root = checkout_root(home)
    if needs_quotes(root):
        fix = f"set WORKSWORN_HOME to a path without them, or make {PARENT} a symlink to a permanent folder with none"
        cause = "whose path has a space or a shell character, which breaks `make` and node-gyp"
        return Finding("checkouts", "note", f"checkouts are stored in {root}, {cause}; {fix}")
    if root == home:
        return Finding("checkouts", "ok", str(root))
    try:
        make_folder(root)
    except OSError as error:
        fix = f"create it, or delete the `checkouts-` symlink in {home} to get a new location"
        return Finding("checkouts", "problem", f"the folder {root} cannot be created ({error.strerror}); {fix}")
    return Finding("checkouts", "ok", f"{root}, because the home's path would break `make`")


def _sandbox(home: Path, config: Config) -> Finding:
    if config.sandbox == "off":
        return Finding("sandbox", "note", "the sandbox is off, so sessions and checks run unconfined")
    sandbox = Sandbox(home, config)
    if reason := sandbox.unavailable_reason():
        if config.sandbox == "required":
            return Finding("sandbox", "problem", f"the sandbox is required, so no session or check can run: {reason}")
        return Finding("sandbox", "note", f"sessions and checks run unconfined: {reason}")
    try:
        missing = [str(path) for path in sandbox.configured_paths("sandbox_writable") if not os.path.exists(path)]
        unknown = [str(path) for path in sandbox.configured_paths("sandbox_readable") if not os.path.exists(path)]
    except WorkswornError as error:
        return Finding("sandbox", "problem", error.message)
    if missing:
        return Finding(
            "sandbox", "note", f"`sandbox_writable` ignores paths that do not exist; create {', '.join(missing)}"
        )
    if unknown:
        return Finding("sandbox", "note", f"`sandbox_readable` names paths that do not exist: {', '.join(unknown)}")
    return Finding("sandbox", "ok", "bubblewrap confines sessions, setup and checks")


def _agents(home: Path, config: Config) -> Iterator[Finding]:
    agents = ProgramAgents(home, config, LocalProcesses(home), Sandbox(home, config))
    installed = agents.installed()
    for name, path in installed.items():
        hint = f"; install it with `{command}`" if (command := agents.install_hint(name)) else ""
        yield Finding(f"agent {name}", "ok" if path else "note", path or f"its program was not found{hint}")
    default, where = config.chosen_agent, f"set `default_agent` in {home / 'config.toml'}"
    if default and installed.get(default):
        yield Finding("default agent", "ok", default)
    elif default and default not in installed:
        yield Finding("default agent", "problem", f"no agent is named {default!r}; {where} to one of the above")
    elif default:
        yield Finding("default agent", "problem", f"{default!r} is not installed; install it, or {where}")
    elif any(installed.values()):
        line = f'default_agent = "{next(name for name, path in installed.items() if path)}"'
        fix = f"pass --agent, or put a line such as `{line}` at the top of {home / 'config.toml'}"
        yield Finding("default agent", "note", f"no default agent is set; {fix}")
    else:
        yield Finding("default agent", "problem", f"no agent is installed; install one of the above, then {where}")


def _configured_agents(home: Path, config: Config) -> list[str]:
    """Return the agents that the configuration uses. A missing default agent is omitted: it already has a finding."""
    installed = Catalog(config.agents, home / "config.toml").installed()
    choices = (config.roles.values(), config.workers.values(), config.schedules.values())
    names = (config.chosen_agent, *(choice.agent for group in choices for choice in group))
    return [name for name in dict.fromkeys(names) if name and (name != config.chosen_agent or installed.get(name))]


async def _start_agents(home: Path, config: Config, names: list[str]) -> list[Finding]:
    async with asyncio.TaskGroup() as group:
        starts = [group.create_task(_start_agent(home, config, name)) for name in names]
    return [finding for start in starts for finding in start.result()]


async def _start_agent(home: Path, config: Config, name: str) -> list[Finding]:
    subject = f"start of {name}"
    try:
        agent = Catalog(config.agents, home / "config.toml").resolve(name)
    except Refused as refusal:
        return [Finding(subject, "problem", refusal.message)]
    if agent.kind == "command":
        return [Finding(subject, "note", "a command agent has no handshake, so it was not started")]
    probe = StartupProbe(home, config)
    try:
        await probe.handshake(agent)
        where = "in the sandbox" if probe.confined else "unconfined"
        start = Finding(
            subject,
            "ok",
            f"the agent completed the ACP handshake ({where}); its login is checked only when a task runs",
        )
    except WorkswornError as error:
        start = Finding(subject, "problem", error.message)
        if error.code == "sandbox_unavailable":
            return [start]
    script = node_script(agent)
    return [start, await _node(StartupProbe(home, config), agent, script, start.level == "ok")] if script else [start]


async def _node(probe: StartupProbe, agent: Agent, script: NodeScript, started: bool) -> Finding:
    """Check the version of Node.js.

    Programs often work on versions outside their declared range, so a mismatch is a problem only if the start failed.
    """
    subject = f"Node.js of {agent.name}"
    level: Literal["note", "problem"] = "note" if started else "problem"
    fix = (
        f"install Node.js {script.required_range or 'in a version that the program supports'}, and put it first on PATH"
    )
    if script.node is None:
        return Finding(subject, level, f"the program needs `node`, which was not found; {fix}")
    try:
        version = await probe.node_version(agent, script.node)
    except WorkswornError as error:
        return Finding(subject, level, error.message)
    found = f"{script.node} is {'.'.join(map(str, version))}"
    if script.required_range is None:
        return Finding(subject, "ok", f"{found}, and the program requires no particular version")
    found += f", and the program requires {script.required_range}"
    match satisfies(version, script.required_range):
        case True:
            return Finding(subject, "ok", found)
        case None:
            return Finding(subject, "note", f"{found}, which worksworn cannot parse; compare them yourself")
    return Finding(subject, level, f"{found}; {'the agent started but may fail later, so ' if started else ''}{fix}")
