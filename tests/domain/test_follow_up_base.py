"""Which commit and which checks a follow-up starts from."""

import pytest

from tests.domain.story import CHECKS_FAILED, LINTED, REPO, TIP, done, in_review
from worksworn.domain.follow_up_base import branch_to_merge, follow_up_base
from worksworn.domain.value_objects.checks import Recipe
from worksworn.domain.value_objects.git_facts import Base, Repo, Source

CHECKOUT = Repo(REPO.id, "/another/checkout")
FOUND = Base(Source(CHECKOUT, "head", "feature"), Recipe(setup=("edited since",)))


def test_FU5_a_follow_up_starts_from_the_unlanded_commit_with_its_parents_checks_and_target():
    t = done(base=LINTED, confirm=True)

    assert branch_to_merge(t.world, t.state, FOUND) is None
    assert follow_up_base(t.world, t.state, FOUND, None) == Base(
        Source(CHECKOUT, TIP, "main", TIP, carries=t.id), LINTED.recipe
    )


def test_FU5_it_merges_the_branch_that_its_parent_failed_to_land_on():
    t = done()
    job = t.land(into="release")
    assert branch_to_merge(t.world, t.state, FOUND) is None

    t.fail_merge(job, error=CHECKS_FAILED)

    assert branch_to_merge(t.world, t.state, FOUND) == "release"
    assert follow_up_base(t.world, t.state, FOUND, "tip of release").source == Source(
        CHECKOUT, TIP, "release", TIP, carries=t.id, merges="tip of release"
    )


@pytest.mark.parametrize("found", [Base(), Base(Source(Repo("r2", "/other"), "head", "main"))])
def test_FU5_it_takes_nothing_from_a_parent_in_another_repository(found):
    t = done()
    t.fail_merge(t.land(), error=CHECKS_FAILED)

    assert branch_to_merge(t.world, t.state, found) is None
    assert follow_up_base(t.world, t.state, found, None) == found


def test_FU5_it_takes_nothing_from_a_parent_that_has_landed_or_is_not_approved():
    landed = done()
    landed.merge(landed.land())

    for t in landed, in_review():
        assert follow_up_base(t.world, t.state, FOUND, None) == FOUND


def test_FU5_it_takes_up_a_parent_whose_landing_was_reset_away():
    t = done()
    t.merge(t.land())

    assert branch_to_merge(t.world, t.state, FOUND, undone=True) == "main"
    assert follow_up_base(t.world, t.state, FOUND, "tip of main", undone=True).source == Source(
        CHECKOUT, TIP, "main", TIP, carries=t.id, merges="tip of main"
    )
