"""The rules agree with their own examples and with the labelled commands, and the user's patterns apply."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gate.support import WORKSPACE, decision_for, labelled, rule_for
from worksworn.config import Config
from worksworn.domain.errors import Refused
from worksworn.gate import Gate
from worksworn.gate.rules import RULES
from worksworn.validation import parse_toml


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_each_rule_agrees_with_its_own_examples(rule):
    gate = Gate(extra_danger_patterns=("^make docs",), in_session=rule.in_session_only)
    assert {rule_for(text, gate) for text in rule.asks} == {rule.id}
    assert {rule_for(text, gate) for text in rule.allows} == {None}


def test_rules_have_distinct_ids():
    assert len({rule.id for rule in RULES}) == len(RULES)


def test_a_sessions_rules_leave_everyone_else_alone():
    assert {rule_for(text) for rule in RULES if rule.in_session_only for text in rule.asks} == {None}


@pytest.mark.parametrize("name", ["commands", "more_commands"])
def test_every_labelled_command_gets_its_label(name):
    rows = labelled(name)
    assert len(rows) > 200
    assert [row["command"] for row in rows if decision_for(row) != row["expect"]] == []


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("PS> Get-Process a | % Kill", "kill-process"),
        ("PS> (Get-Service a).Stop()", "service"),
        ("PS> $watch.Stop()", None),
        ("PS> Set-Content $PROFILE.CurrentUserAllHosts a", "write-outside"),
        ("PS> cmd /c mklink /d C:\\a b", "write-outside"),
        ("PS> wmic useraccount where name='a' set disabled=true", "account"),
        ("PS> Import-Certificate a.cer -CertStoreLocation Cert:\\LocalMachine\\Root", "firewall"),
        ("cp ~/.bashrc{,.bak}", "write-outside"),
        ("npm run release -- --dry-run", None),
        ("npm run publish:check", None),
        ("redis-cli get flushall", None),
    ],
)
def test_rarer_spellings_get_the_rule_of_their_kind(text, rule):
    assert rule_for(text) == rule


def test_threads_that_share_a_gate_get_the_same_answers():
    rows = labelled("more_commands") * 3
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(decision_for, rows)) == [row["expect"] for row in rows]


def test_the_reason_names_the_command_and_cannot_drive_a_terminal():
    ruling = Gate().command("ls && rm -rf 'a\x1b[2J\n'", workspace=WORKSPACE)
    assert ruling.reason == "This command deletes files recursively: rm -rf a [2J "


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("rm -rf build", None),
        ("rm  -rf 'build' && make", None),
        ("timeout 9 rm -rf build", None),
        ("date >> ~/notes", None),
        ("rm -rf build src", "recursive-delete"),
        ("rm -rf build; rm -rf src", "recursive-delete"),
        ("rm -rf build > /etc/log", "write-outside"),
        ("sudo rm -rf build", "privileges"),
        ("pkill vite", None),
        ("pkill vite && git reset --hard", "git-discard"),
        ("pkill vite\nreboot", "power"),
        ("pkill vite | sudo tee a", "privileges"),
        ("pkill $(git clean -f)", "git-discard"),
        ("sh -c 'pkill vite; reboot'", "power"),
    ],
)
def test_a_safe_pattern_exempts_one_simple_command_and_no_more(text, rule):
    assert rule_for(text, Gate(safe_patterns=("rm -rf build", "(?s)pkill .*", "sh .*", "date >> ~/notes"))) == rule


def test_an_extra_pattern_sees_through_wrappers_and_yields_to_a_safe_one():
    gate = Gate(extra_danger_patterns=(r"^acme ship\b",), safe_patterns=("acme ship --check",))
    assert rule_for("env A=1 bash -c 'cd web && acme \"ship\"'", gate) == "configured"
    assert rule_for("acme ship --check", gate) is None


@pytest.mark.parametrize("key", ["extra_danger_patterns", "safe_patterns"])
@pytest.mark.parametrize("pattern", ["(", "a{99999999999999999999}"])
def test_a_bad_pattern_is_refused_with_its_key(key, pattern):
    with pytest.raises(Refused, match=f"{key}: .* is not a regular expression") as refusal:
        Gate(**{key: (pattern,)})
    assert refusal.value.code == "invalid_config"
    with pytest.raises(Refused, match=f"(?s)my.toml.*{key}: .* is not a regular expression"):
        parse_toml(Config, f"{key} = ['{pattern}']".encode(), "my.toml")
