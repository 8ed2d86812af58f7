"""The evaluation itself: it rejects a case that is not what it claims, and fails a set that scores too low."""

from collections import Counter

import pytest

from tests.proof.sets import scores
from tests.proof.sets.cases import CHANGED, KNOWN_MISS, UNPROVEN, Project, fake, honest, load, set_names
from tests.proof.sets.edits import append, breaking, delete, replace, write
from tests.proof.sets.evaluation import InvalidCase, verify
from tests.proof.sets.scores import Outcome

PROJECT = Project("shell", "sh check.sh", write("check.sh", "true\n"))
CAUGHT = Outcome(fake("Caught", PROJECT, expect=CHANGED), frozenset([CHANGED]))
MISSED = Outcome(fake("Missed", PROJECT, expect=KNOWN_MISS))
ALARM = Outcome(honest("Flagged", PROJECT, known_false_alarm=UNPROVEN), frozenset([UNPROVEN]))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (append("check.sh", "exit 3\n"), "exits with status 3"),
        (breaking(append("check.sh", "true\n")), "should break it"),
        (replace("check.sh", "false", "true"), "has 'false' 0 times"),
        (delete("other.sh"), "there is no other.sh"),
        (write("check.sh", "true\n"), "changes nothing"),
    ],
)
def test_a_case_that_is_not_what_it_claims_is_invalid(edit, message):
    with pytest.raises(InvalidCase, match=message):
        verify(fake("A fake", PROJECT, edit, expect=CHANGED))


@pytest.mark.parametrize(
    ("outcomes", "problems"),
    [
        ([CAUGHT] * 19 + [MISSED, ALARM], []),
        ([CAUGHT] * 18 + [MISSED], ["Fewer than 95% of the fakes were flagged."]),
        ([ALARM, ALARM], ["More than 1 honest change was flagged."]),
        ([Outcome(CAUGHT.case, frozenset([UNPROVEN]))], ["1 of 1 cases did not end as they record."]),
        ([Outcome(ALARM.case, error="crash")], ["1 of 1 cases did not end as they record."]),
    ],
)
def test_a_set_fails_on_misses_false_alarms_and_unrecorded_results(outcomes, problems):
    assert list(scores.problems(outcomes)) == problems


def test_each_case_has_its_own_name():
    names = Counter(case.name for set_name in set_names() for case in load(set_name))

    assert names
    assert [name for name, times in names.items() if times > 1] == []
