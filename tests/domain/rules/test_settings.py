"""Which agent runs a role, and the settings and templates that the user stores."""

from tests.domain.story import Story, task
from worksworn.domain.aggregates.settings import StoredSettings, effective_policy
from worksworn.domain.aggregates.templates import BUILT_IN, Template, Templates
from worksworn.domain.commands import ChangeSettings, ChangeTemplates
from worksworn.domain.config import AgentChoice, Policy, RoleConfig
from worksworn.domain.value_objects.contract import Pins

POLICY = Policy(
    default_agent="usual",
    roles={"planner": RoleConfig(agent="thinker", model="big", keep=("web",)), "triage": RoleConfig(model="small")},
)


def chosen(policy, role, agent=None, model=None):
    return policy.agent_for(role, Pins("", "read-only", "ask", agent, model))


def test_ST1_the_tasks_agent_comes_first_then_the_roles_then_the_default():
    assert chosen(POLICY, "worker") == ("usual", None)
    assert chosen(POLICY, "triage") == ("usual", "small")
    assert chosen(POLICY, "planner") == chosen(POLICY, "planner", "thinker") == ("thinker", "big")
    assert chosen(POLICY, "planner", "mine") == ("mine", None)
    assert chosen(POLICY, "planner", model="other") == ("thinker", "other")


def test_ST2_a_stored_choice_takes_the_place_of_the_configured_one():
    def stored(role, *choice):
        return effective_policy(POLICY, StoredSettings(roles=((role, AgentChoice(*choice)),)))

    assert effective_policy(POLICY, None) == effective_policy(POLICY, StoredSettings()) == POLICY
    assert stored("planner", "other").roles == {**POLICY.roles, "planner": RoleConfig(agent="other", keep=("web",))}
    assert chosen(stored("planner", "thinker"), "planner") == ("thinker", "big")
    assert chosen(stored("planner", None, "new"), "planner") == ("thinker", "new")
    assert chosen(stored("triage", "usual"), "triage") == ("usual", "small")
    assert chosen(stored("worker", "other", "new"), "worker") == ("other", "new")


def test_ST2_stored_settings_reach_the_next_session_and_are_written_only_when_they_change():
    t = task()
    t.when(ChangeSettings(roles={"worker": AgentChoice()})).gives("")
    roles = {"worker": AgentChoice("x"), "planner": AgentChoice("y", "m" * 2000)}
    settings = StoredSettings(1, (("planner", roles["planner"]), ("worker", roles["worker"])))
    t.when(ChangeSettings(max_sessions=1, roles=roles)).then(("settings.changed", {"settings": settings}))
    t.when(ChangeSettings(max_sessions=1, roles=roles)).gives("")
    spec = t.session(t.claim("planner")).spec
    assert (spec.agent, spec.model, spec.subtask, spec.worktree) == ("y", "m" * 2000, None, None)


def test_ST2_bad_settings_are_refused_with_every_problem():
    t, command = Story(), ChangeSettings(max_sessions=0, roles={"worker": AgentChoice(" ", "m" * 2001)})
    assert t.problems(command, "invalid_settings", "Cannot save the settings") == [
        "The session cap must be at least 1.",
        "The agent of the worker role is empty.",
        "The model of the worker role is too long: it has 2,001 characters, and the limit is 2,000.",
    ]
    t.refuses(ChangeSettings(), "forbidden", by="agent")


def test_ST3_the_users_templates_replace_the_built_in_ones_until_they_are_reset():
    t, mine = Story(), (Template("Mine"),)
    t.when(ChangeTemplates(BUILT_IN)).gives("")
    for given, stored in (mine, mine), ((), ()), (None, BUILT_IN):
        t.when(ChangeTemplates(given)).gives("templates.changed")
        assert t.world.get(Templates, "all").templates == stored
        t.when(ChangeTemplates(stored)).gives("")


def test_ST3_templates_have_the_limits_of_a_task():
    t, refused = Story(), ("invalid_templates", "Cannot save the templates")
    t.do(ChangeTemplates((Template("x" * 120, "x" * 120, "x" * 32_000, ("x" * 2000,), workspace="x" * 2000),)))
    long = Template("x" * 121, "x" * 121, "x" * 32_001, ("",), workspace="x" * 2001)
    assert t.problems(ChangeTemplates((long, Template("x" * 121))), *refused) == [
        f"2 templates have the name {'x' * 120!r}. Give each a different name.",
        "The name of template 1 is too long: it has 121 characters, and the limit is 120.",
        "The title of template 1 is too long: it has 121 characters, and the limit is 120.",
        "The description of template 1 is too long: it has 32,001 characters, and the limit is 32,000.",
        "The workspace of template 1 is too long: it has 2,001 characters, and the limit is 2,000.",
        "Acceptance item 1 of template 1 is empty.",
        "The name of template 2 is too long: it has 121 characters, and the limit is 120.",
    ]
    assert t.problems(ChangeTemplates((Template("Same"),) * 50), *refused) == [
        "50 templates have the name 'Same'. Give each a different name."
    ]
    assert t.problems(ChangeTemplates((long,) * 51), *refused) == [
        "The list of templates is too long: it has 51 entries, and the limit is 50."
    ]
