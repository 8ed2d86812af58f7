"""The commands for a task's pull request, and the reports in which the engine records what the host did and said."""

from attrs import field, frozen

from worksworn.domain.commands import OBSERVED, TaskCommand, TaskDecision
from worksworn.domain.transitions import ENGINE, HUMAN
from worksworn.domain.value_objects.code_host import HostedPullRequest, Route
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.pull_request import Push, Reactions, Response


@frozen
class PullRequestCommand(TaskCommand):
    """The base class of the commands that ask a task's code host, in the sender's thread.

    Each can be refused with ``token_missing`` or ``task_busy``, and can fault with ``token_refused``, ``not_on_host``,
    ``rate_limited``, ``host_unreachable`` or ``host_failed``.
    """


@frozen(kw_only=True)
class OpenPullRequest(PullRequestCommand, TaskDecision):
    """Push a task's approved commit to a branch of its own, without force, and open a pull request for it.

    The intent is stored first. After a fault or a crash, sending the command again finishes the same pull request, with
    the options that it was first given. After a newer approval, it pushes that commit to the same branch.

    Refused with ``illegal_move`` unless the task is approved and has not landed, and with ``nothing_to_land``,
    ``no_remote``, ``unknown_host``, ``no_target_branch``, ``unpushed_base``, ``update_needed``, ``secret_in_push``,
    ``branch_diverged``, ``pull_request_ended`` or ``pull_request_differs``. The push can fault with ``push_refused``.
    """

    into: str | None = None
    """The host's branch to merge into. Defaults to the one with the name of the task's target branch."""
    remote: str | None = None
    """The git remote of the repository to open it in. Defaults to the one that the target branch tracks, or origin."""
    fork: str | None = None
    """The git remote of a fork, which then gets the branch."""
    draft: bool = False
    squash: bool = False
    """If true, push one commit with the approved files, and none of their history. Later pushes of it do the same."""
    new: bool = False
    """If true, open another pull request, on another branch, if the last one was closed or lacked the latest work."""
    allow_secrets: str | None = None
    """A reason to push what looks like a credential, or could not be scanned for one. The reason is recorded."""
    allow_unpushed: bool = False
    """If true, also push the commits that the task was built on, if the host does not have them."""
    route: Route | None = field(default=None, metadata=OBSERVED)
    """Where the pull request goes. The engine fills this in."""
    push: Push | None = field(default=None, metadata=OBSERVED)
    """What to push. The engine fills this in."""


@frozen
class SyncPullRequest(PullRequestCommand):
    """Ask the host about a task's pull request, and record its status, comments and CI. A merged task has landed.

    This changes nothing on the host. Refused with ``no_pull_request``.
    """

    BY = HUMAN + ENGINE


@frozen(kw_only=True)
class AddressPullRequest(PullRequestCommand, TaskDecision):
    """Start the task's next round on its pull request's comments and failed CI, on top of others' commits.

    The approval is withdrawn, and nothing is pushed. If there are only commits, no worker runs. Refused with
    ``illegal_move`` unless the task is approved and has not landed, and with ``no_pull_request``,
    ``pull_request_ended``, ``nothing_to_address``, ``comment_not_found``, ``edits_conflict`` or ``stale_adoption``.
    """

    comment_ids: tuple[str, ...] | None = None
    """The comments to take, whoever wrote them. By default, those not yet addressed from people with write access."""
    authors: tuple[str, ...] = ()
    """The logins of more people whose comments to take."""
    response: Response | None = field(default=None, metadata=OBSERVED)
    """The comments, the failed CI and the commits. The engine fills this in."""
    approved: CommitId | None = field(default=None, metadata=OBSERVED)
    """The commit that was approved when the host was asked. The engine fills this in."""


@frozen
class RecordPush(TaskCommand):
    """Record that the host's branch has a push that the user asked for."""

    BY = ENGINE

    push: Push


@frozen
class RecordPushFailure(TaskCommand):
    """Record why a push, or the opening of its pull request, failed."""

    BY = ENGINE

    failure: Flag


@frozen
class RecordPullRequest(TaskCommand):
    """Record what the host says of a task's pull request."""

    BY = ENGINE

    hosted: HostedPullRequest
    is_behind: bool = False
    """True if the host's ``head`` is older than the last push."""
    reactions: Reactions | None = None
    """None if the host was not asked for them."""
    describes: Push | None = None
    """The push for which its body has just been written."""
    merged_since: CommitId | None = None
    """If its work was merged as several commits: the commit before the first of them."""
