"""What a user does with a task between its first review and its landing. The run's other moves fall in between."""

from attrs import frozen

from tests.real_git.moves import Move

UPDATE, LOOK = "updates", "looks at the inbox"

# The user first stashes their edits and switches to the target branch. $FILE is in the diff from $BASE to $WORK.
ON_THE_TARGET = {
    "moves the target": Move("put $MARK.txt; git add $MARK.txt; git commit -m $MARK $MARK.txt"),
    "clashes with the task": Move('put "$FILE"; git add "$FILE"; git commit -m $MARK "$FILE"'),
    "breaks the task's check": Move("put left; git add left; git commit -m $MARK left"),
    "merges by hand": Move("git merge --no-edit $WORK || git merge --abort"),
    "squashes by hand": Move("git merge --squash $WORK && git commit -m $MARK || git reset --merge"),
    "cherry-picks by hand": Move(
        "git cherry-pick $(git rev-list --no-merges --topo-order --reverse $BASE..$WORK) || git cherry-pick --abort"
    ),
}


@frozen
class Habit:
    """``review`` and ``done`` are what the user does first when the task has that status."""

    review: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    worker: str | None = None
    """A move for the task's first worker."""


HABITS = (
    *[Habit()] * 5,
    Habit(review=("moves the target", UPDATE)),
    Habit(review=("clashes with the task", UPDATE)),
    Habit(review=("clashes with the task", UPDATE, "moves the target", UPDATE)),
    Habit(done=("moves the target", UPDATE)),
    # These two landings fail, and the user then updates the task.
    Habit(done=("clashes with the task",)),
    Habit(done=("breaks the task's check",), worker="writes_half_of_a_clash"),
    Habit(done=("merges by hand", LOOK)),
    Habit(done=("squashes by hand", LOOK)),
    Habit(done=("moves the target", "cherry-picks by hand")),
)
