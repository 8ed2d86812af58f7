"""The specification agrees with the code and with the tests."""

import re
from pathlib import Path

from tests.domain.generate import SPECS, TABLES, transitions
from worksworn.invariants import INVARIANTS

RULE = r"[A-Z]{1,2}\d+"
RULES = re.findall(rf"^- \*\*({RULE})\*\*", (SPECS / "rules.md").read_text(), re.MULTILINE)
NOT_ABOUT_RULES = ("test_specs.py", "test_scenario.py", "test_markdown_files.py")


def named_by_tests():
    for path in Path(__file__).parent.rglob("test_*.py"):
        if path.name not in NOT_ABOUT_RULES:
            for name in re.findall(r"^def (test_\w+)", path.read_text(), re.MULTILINE):
                yield name, re.findall(rf"_({RULE})(?=_)", name)


def test_the_tables_and_diagrams_are_those_that_the_code_runs():
    assert (SPECS / "transitions.md").read_text() == transitions(), "run `make specs`"


def test_each_rule_is_stated_once_and_the_transitions_are_those_of_the_tables():
    assert len(set(RULES)) == len(RULES)
    stated = {rule for rule in RULES if re.fullmatch(r"[TSJA]\d+", rule)}
    assert stated == {transition.rule for table in TABLES for transition in table.transitions}


def test_a_rule_refers_only_to_rules_that_exist():
    assert set(re.findall(rf"\b{RULE}\b", (SPECS / "rules.md").read_text())) == set(RULES)


def test_every_rule_has_a_test_and_every_test_names_its_rules():
    named = dict(named_by_tests())
    assert [name for name, rules in named.items() if not rules] == []
    assert {rule for rules in named.values() for rule in rules} == set(RULES)


def test_every_invariant_is_stated():
    stated = re.findall(r"^\| I\d+ \| `(\w+)` \|", (SPECS / "invariants.md").read_text(), re.MULTILINE)
    assert sorted(stated) == sorted(invariant.__name__ for invariant in INVARIANTS), "see specs/invariants.md"


def test_the_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (SPECS / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["scenario"].task.status == "cancelled"
