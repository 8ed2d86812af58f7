"""The commands that are said to fit an id, for completion and for leaving it out, are those that the rules accept."""

from contextlib import suppress
from random import Random

from attrs import evolve

from tests.kit.bounds import BARE, A, B, bounds, task
from worksworn.domain import commands as c
from worksworn.domain.aggregates.task import Task
from worksworn.domain.due_work import waits_of
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor
from worksworn.domain.rules import decide
from worksworn.domain.transaction import Context
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.git_facts import Base, Repo, Source
from worksworn.domain.world import World
from worksworn.projections.candidate_rows import candidate_rows
from worksworn.testing.candidate_commands import LATER, Candidate, all_candidates

POLICY = bounds(faults=0, interventions=0).policy
TASKS = (
    task(A, max_rounds=1),
    task(A, B, **BARE),
    task(A, open_plan=True, **BARE),
    task(git=False, confirm=False, auto_decompose=False, auto_start=False),
)
WEIGHTS = {"free": 20, "fault": 2, "intervention": 1, "concession": 1, "forbidden": 0}
# The command line waits for or continues what is under way, or says why it cannot yet.
FITS_BUT_MAY_REFUSE = {
    ("archive", "cancelled"),
    ("archive", "done"),
    ("land", "done"),
    ("update", "in-progress"),
    ("waive", "blocked"),
    ("waive", "in-progress"),
    ("reject --subtask", "blocked"),
}


def decided(streams, candidate):
    """Return the decision, or None if the command is refused or changes nothing."""
    actor, now = Actor(candidate.command.BY[0], ""), LATER * candidate.after_wait
    with suppress(Refused):
        decision = decide(streams.get, candidate.command, Context(actor, now, lambda: "", POLICY))
        return decision if decision.facts else None
    return None


def history(seed):
    """Yield the aggregates after each command of a random history of one task."""
    random, creation = Random(seed), TASKS[seed % len(TASKS)]
    source = Source(Repo("repo", "/repo"), "base", "main") if creation.git else None
    streams, choices = {}, [Candidate(evolve(creation, workspace="/repo", base=Base(source, Recipe())))]
    for _ in range(60):
        choices = sorted(
            (each for each in choices if WEIGHTS[each.cost]), key=lambda each: random.expovariate(WEIGHTS[each.cost])
        )
        decision = next(filter(None, (decided(streams, each) for each in choices)), None)
        if decision is None:
            return
        streams = streams | decision.states
        yield streams
        choices = all_candidates(World(streams.get), list(streams.values()), (A,), moving_target=True)


def commands_for(kind, id):
    """Return what each command line may send. It fits if the rules accept any of that."""
    if kind == "approval":
        return {"allow": [c.DecideApproval(id, True)], "deny": [c.DecideApproval(id, False)]}
    if kind == "subtask":
        return {
            "waive": [c.WaiveSubtask(id, "No.")],
            "approve --subtask": [c.ApproveSubtask(id)],
            "reject --subtask": [c.RejectSubtask(id, "No.")],
        }
    return {
        "approve": [c.ApproveTask(id)],
        "reject": [c.RejectTask(id, "Again.")],
        "recheck": [c.GenerateTaskEvidence(id)],
        "cancel": [c.CancelTask(id)],
        "archive": [c.ArchiveTask(id)],
        "land": [c.LandTask(id)],
        "retry": [c.RetryBlocked(id, max_rounds=9)],
        "tell": [c.TellWorkers(id, "Mind.")],
        "update": [c.UpdateTask(id, tip="new")],
        "start": [c.ConfirmPermission(id), c.StartDecompose(id), c.StartImplementation(id)],
        "edit": [c.UpdateContract(id, description="Other."), c.ClosePlan(id)],
    }


def is_left_out_on_purpose(name, world, task):
    # The command line looks up a wait for a provider itself, since that ends with time.
    waits = name == "retry" and waits_of(world, POLICY, task, 0.0)
    return waits or (name == "land" and task.final.commit == task.source.commit)


def test_a_command_fits_where_the_rules_accept_it():
    """If a command did not fit a task that it can act on, leaving out the id could take another task."""
    names, agreed, refused = set(), set(), set()
    for seed, streams in ((number, each) for number in range(60) for each in history(number)):
        world, (task,) = World(streams.get), (state for state in streams.values() if isinstance(state, Task))
        for found in (row.document for row in candidate_rows(world, task)):
            for name, commands in commands_for(found["kind"], found["id"]).items():
                names.add(name)
                is_accepted = any(decided(streams, Candidate(command)) for command in commands)
                if name in found["fits"]:
                    (agreed if is_accepted else refused).add((name, task.status))
                else:
                    assert not is_accepted or is_left_out_on_purpose(name, world, task), (seed, name, task.status)

    assert {name for name, _ in agreed} == names
    assert refused <= FITS_BUT_MAY_REFUSE
