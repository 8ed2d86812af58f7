"""``prove`` and its result."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from threading import Event as Stop

from attrs import evolve, frozen

from worksworn import validation
from worksworn.adapters.git import Git, GitRepositories
from worksworn.adapters.git.repo_context import RepoContext, locate
from worksworn.adapters.git.repositories import checkout_at
from worksworn.adapters.git.stand_in.comparison import Comparison, compare
from worksworn.adapters.git.stand_in.directory import ignore
from worksworn.config import Config
from worksworn.domain import limits
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.value_objects.checks import Check, CheckResult, check_problems
from worksworn.domain.value_objects.contract import Capability
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.proof import CheckProof, Proof
from worksworn.engine.proof.measure import Measured, Subject, measure_alone
from worksworn.platform_check import require_posix
from worksworn.projections.tasks import CheckView, check_views
from worksworn.prove_alone.commands import NODE_MODULES, Confirmation, choose_commands
from worksworn.prove_alone.confirmed import is_confirmed
from worksworn.prove_alone.scratch_home import TAG, ScratchChecks, scratch_home, without_home


@frozen
class ProveResult:
    """What ``prove`` found."""

    flags: tuple[Flag, ...]
    """What a reviewer should look at, with the codes of a task's flags. A failing check is flagged too."""
    proof: Proof
    """If the change is not committed, ``proof.commit`` is a temporary commit that your repository does not have."""
    checks: tuple[CheckView, ...] = ()
    """The result of each check on the changed code."""
    notes: tuple[str, ...] = ()
    """Sentences that say what was compared, and how the checks were chosen."""


@frozen
class _Request:
    path: str
    base: str | None
    head: str | None
    checks: tuple[str | Check, ...]
    setup: tuple[str, ...]
    capability: Capability | None
    confirm: bool

    @property
    def given_checks(self) -> tuple[Check, ...]:
        return tuple(dict.fromkeys(Check(each, each) if isinstance(each, str) else each for each in self.checks))

    def problems(self) -> Iterator[str]:
        yield from limits.count_problems("The list of checks", self.checks, limits.CHECKS)
        yield from check_problems(self.given_checks[: limits.CHECKS])
        yield from limits.count_problems("The list of setup commands", self.setup, limits.CHECKS)
        for command in self.setup[: limits.CHECKS]:
            yield from limits.text_problems("A setup command", command, limits.COMMENT)


def prove(
    path: str | Path = ".",
    *,
    base: str | None = None,
    head: str | None = None,
    checks: Sequence[str | Check] = (),
    setup: Sequence[str] = (),
    capability: Capability | None = None,
    config: Config | None = None,
    confirm: bool | Callable[[Sequence[str]], bool] = False,
    progress: Callable[[str], object] | None = None,
) -> ProveResult:
    """Measure whether a change bent the tests, and whether they notice it. This blocks while the checks run.

    ``path`` is any folder of a git checkout, in which nothing is changed. The change leads from the merge base with
    ``base`` (default: the default branch) to ``head`` (default: the working tree). ``checks`` and ``setup`` replace
    those of the base's ``worksworn.toml``. Without any check, the test command is guessed.

    Commands from ``worksworn.toml`` run only if ``confirm`` is true or is a function that accepts their list, or if you
    have confirmed them in your home, which is ``$WORKSWORN_HOME`` or the command line's default. The sandbox hides it.
    ``progress`` is called with a sentence before each step. No file is read for ``config``.

    Refuses with ``invalid_arguments``, ``not_a_git_repo``, ``no_commit``, ``invalid_base_ref``, ``invalid_config``,
    ``unconfirmed`` or ``sandbox_unavailable``.
    """
    require_posix()
    path = os.fspath(path) if isinstance(path, os.PathLike) else path
    given = _Request(path, base, head, checks, setup, capability, callable(confirm) or confirm)  # type: ignore[arg-type]
    request = validation.parse(_Request, given, "invalid_arguments", "the call of `prove`")
    refuse_all("invalid_arguments", "Cannot prove the change", request.problems())
    config = validation.parse(Config, config, "invalid_config", "the configuration") if config else Config()
    folder = Path(os.path.expanduser(request.path))
    user = checkout_at(Git(Path(os.devnull), config), folder)
    with scratch_home(user.directory) as home:
        try:
            return _prove(evolve(user, git=Git(home, config)), folder, request, confirm, progress or (lambda _: None))
        except Refused as refusal:
            raise Refused(refusal.code, without_home(refusal.message, home)) from None


def _prove(
    user: RepoContext, folder: Path, request: _Request, confirm: Confirmation, progress: Callable[[str], object]
) -> ProveResult:
    change = compare(user, request.base, request.head)
    compared = f"Comparing {change.description}."
    progress(compared)
    if change.is_empty:
        return ProveResult((), Proof(change.base, change.head, why_not="nothing changed"), notes=(compared,))
    repositories = GitRepositories(user.git)
    here = os.path.relpath(folder.resolve(), user.directory)
    commands = choose_commands(repositories, change, here, request.given_checks, request.setup)
    if commands.to_confirm and not is_confirmed(user, commands.fingerprint):
        commands.require(confirm)
    progress(commands.note)
    recipe = commands.recipe
    if NODE_MODULES in recipe.copy:
        # Only ignored files are copied.
        ignore(locate(user.git, change.repo), NODE_MODULES)
    subject = Subject(change.repo, change.base, change.head, recipe.checks, recipe, request.capability, TAG)
    measured = measure_alone(repositories, ScratchChecks(user.git, change, progress), subject, Stop())
    results = tuple(_lasting(result, change) for result in measured.results)
    advice = tuple(_advice(measured))
    for note in advice:
        progress(note)
    proof = evolve(measured.proof, checks=tuple(map(_without_log, measured.proof.checks)))
    return ProveResult(measured.flags, proof, check_views(results), (compared, commands.note, *advice))


def _advice(measured: Measured) -> Iterator[str]:
    unmeasured = {each.check for each in measured.proof.checks if each.old_tests.outcome == "not_measured"}
    if any(result.name in unmeasured and result.outcome in ("failed", "cannot_start") for result in measured.results):
        yield (
            "If the check passes in your own checkout: these runs have no ignored file, and nothing is installed for"
            " them. Install the project in its .venv or your active environment, or give --setup."
        )
    if [flag.code for flag in measured.flags] == ["unproven"]:
        yield "If this change is not meant to alter behaviour, give `--capability cleanup`."


def _lasting(result: CheckResult, change: Comparison) -> CheckResult:
    """Remove a result's references to what is deleted with the scratch home."""
    report = result.report and evolve(result.report, ref=None)
    return evolve(result, commit=result.commit if change.is_committed else None, output_ref=None, report=report)


def _without_log(check: CheckProof) -> CheckProof:
    return evolve(check, old_tests=evolve(check.old_tests, output_ref=None))
